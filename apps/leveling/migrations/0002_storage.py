from django.db import migrations

# A batch updates a whole page of rows at once, which touches no index only if they all fit twice.
# Rows in the queue tables live for moments, so vacuum by a fixed count, not by a share.
# Truncating would lock the table against requests.
QUEUE_TABLE = """
    ALTER TABLE {} SET (
        fillfactor = 45, vacuum_truncate = false, autovacuum_vacuum_cost_delay = 0,
        autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000
    )
"""


class Migration(migrations.Migration):
    dependencies = [("leveling", "0001_initial")]

    operations = [
        migrations.RunSQL(statement, migrations.RunSQL.noop)
        for statement in (
            QUEUE_TABLE.format("leveling_outbox"),
            QUEUE_TABLE.format("leveling_turn"),
            "ALTER TABLE leveling_operation SET (fillfactor = 47)",
        )
    ]

from django.db import migrations

# Rows here live for moments, so vacuum by a fixed count, not by a share of the table.
# Truncating would lock the table against requests.
QUEUE_TABLE = """
    ALTER TABLE {} SET (
        fillfactor = 70, vacuum_truncate = false, autovacuum_vacuum_cost_delay = 0,
        autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000
    )
"""


class Migration(migrations.Migration):
    dependencies = [("leveling", "0001_initial")]

    operations = [
        migrations.RunSQL(QUEUE_TABLE.format(table), migrations.RunSQL.noop)
        for table in ("leveling_outbox", "leveling_turn")
    ]

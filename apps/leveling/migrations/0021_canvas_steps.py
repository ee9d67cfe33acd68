from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leveling", "0020_withheld_index"),
    ]

    operations = [
        migrations.AlterField(
            model_name="step",
            name="kind",
            field=models.CharField(
                choices=[
                    ("call", "call"),
                    ("map", "map"),
                    ("sleep", "sleep"),
                    ("wait", "wait"),
                    ("task", "task"),
                    ("group", "group"),
                    ("chord", "chord"),
                    ("link", "link"),
                ],
                max_length=5,
            ),
        ),
    ]

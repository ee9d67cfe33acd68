from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_webhooks"),
    ]

    operations = [
        migrations.AddField(
            model_name="optout",
            name="from_file",
            field=models.BooleanField(db_default=False),
        ),
    ]

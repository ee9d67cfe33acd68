from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("orders", "0006_webhooks"),
    ]

    operations = [
        migrations.CreateModel(
            name="FileOptOut",
            fields=[
                ("pseudonym", models.CharField(max_length=35, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={"default_permissions": ()},
        ),
    ]

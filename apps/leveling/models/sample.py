from django.db import models


class Sample(models.Model):
    """What one command did since the sample before. A command at rest leaves none.

    The row with no command is the site's. Its counts are of the requests that submitted work.
    """

    at = models.DateTimeField(db_index=True)
    command = models.CharField(max_length=100, db_collation="C", blank=True)
    seconds = models.FloatField()
    age = models.FloatField(default=0)
    depth = models.PositiveIntegerField(default=0)
    arrived = models.PositiveIntegerField(default=0)
    completed = models.PositiveIntegerField(default=0)
    failed = models.PositiveIntegerField(default=0)
    runs = models.PositiveIntegerField(default=0)
    run_seconds = models.FloatField(default=0)
    # Against the service objective.
    met = models.PositiveIntegerField(default=0)
    missed = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.command} at {self.at}"

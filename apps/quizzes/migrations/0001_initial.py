import uuid
from decimal import Decimal

import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="GuessCount",
            fields=[
                ("subject", models.CharField(max_length=80, primary_key=True, serialize=False)),
                ("wrong", models.PositiveIntegerField()),
                ("until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Pupil",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("identifier", models.CharField(max_length=100, verbose_name="ID")),
                (
                    "first_name",
                    models.CharField(
                        blank=True,
                        db_collation="und-x-icu",
                        max_length=150,
                        verbose_name="first name",
                    ),
                ),
                (
                    "last_name",
                    models.CharField(
                        blank=True,
                        db_collation="und-x-icu",
                        max_length=150,
                        verbose_name="last name",
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email")),
            ],
            options={
                "verbose_name": "pupil",
                "verbose_name_plural": "pupils",
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveSmallIntegerField(default=0, verbose_name="position")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("single", "Single choice"),
                            ("multiple", "Multiple answer"),
                            ("true_false", "True or false"),
                            ("numeric", "Numeric"),
                            ("short_text", "Short text"),
                        ],
                        default="single",
                        max_length=20,
                        verbose_name="type",
                    ),
                ),
                ("text", models.TextField(max_length=10000, verbose_name="text")),
                (
                    "points",
                    models.DecimalField(
                        decimal_places=2,
                        default=1,
                        max_digits=5,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="points",
                    ),
                ),
                (
                    "truth",
                    models.BooleanField(
                        blank=True,
                        help_text="For true or false only.",
                        null=True,
                        verbose_name="the statement is true",
                    ),
                ),
                ("match_case", models.BooleanField(default=False, verbose_name="capitals matter")),
                (
                    "ignore_accents",
                    models.BooleanField(default=False, verbose_name="ignore accents"),
                ),
                (
                    "dropped",
                    models.BooleanField(
                        default=False,
                        help_text="Hidden from pupils and left out of every mark.",
                        verbose_name="dropped",
                    ),
                ),
            ],
            options={
                "verbose_name": "question",
                "verbose_name_plural": "questions",
                "ordering": ["position", "id"],
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                (
                    "pupil",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="quizzes.pupil",
                    ),
                ),
                ("quizzes_graded", models.IntegerField()),
                ("points", models.DecimalField(decimal_places=2, max_digits=12)),
                ("max_points", models.DecimalField(decimal_places=2, max_digits=12)),
            ],
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(db_collation="C", max_length=10)),
                ("issue", models.PositiveSmallIntegerField(db_default=0)),
                (
                    "extra_minutes",
                    models.PositiveIntegerField(
                        db_default=0,
                        validators=[django.core.validators.MaxValueValidator(10080)],
                        verbose_name="extra minutes",
                    ),
                ),
                ("started_at", models.DateTimeField(null=True, verbose_name="started")),
                ("deadline", models.DateTimeField(null=True, verbose_name="deadline")),
                ("answers", models.JSONField(db_default={})),
                ("draft_revision", models.PositiveIntegerField(db_default=0)),
                ("handed_in_at", models.DateTimeField(null=True, verbose_name="handed in")),
                (
                    "automatic",
                    models.BooleanField(db_default=False, verbose_name="handed in automatically"),
                ),
                ("round", models.PositiveSmallIntegerField(db_default=0)),
                (
                    "late",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("pending", "Late: to decide"),
                            ("accepted", "Late: accepted"),
                            ("declined", "Late: declined"),
                        ],
                        db_default="",
                        max_length=10,
                        verbose_name="late",
                    ),
                ),
                ("late_at", models.DateTimeField(null=True, verbose_name="late answers received")),
                ("late_answers", models.JSONField(null=True)),
                (
                    "score",
                    models.DecimalField(
                        decimal_places=2, max_digits=9, null=True, verbose_name="mark"
                    ),
                ),
                (
                    "max_score",
                    models.DecimalField(
                        decimal_places=2, max_digits=9, null=True, verbose_name="out of"
                    ),
                ),
                ("override", models.DecimalField(decimal_places=2, max_digits=9, null=True)),
                ("credits", models.JSONField(null=True)),
                ("key_revision", models.UUIDField(null=True)),
                ("graded_at", models.DateTimeField(null=True, verbose_name="graded")),
                (
                    "pupil",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="quizzes.pupil",
                        verbose_name="pupil",
                    ),
                ),
            ],
            options={
                "verbose_name": "attempt",
                "verbose_name_plural": "attempts",
            },
        ),
        migrations.CreateModel(
            name="Option",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.CharField(max_length=1000, verbose_name="answer")),
                ("right", models.BooleanField(default=False, verbose_name="right")),
                (
                    "weight",
                    models.DecimalField(
                        blank=True,
                        decimal_places=5,
                        help_text="For partial credit. Leave empty to follow the tick.",
                        max_digits=8,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-100),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="weight (%)",
                    ),
                ),
                (
                    "tolerance",
                    models.DecimalField(
                        decimal_places=30,
                        default=Decimal("0"),
                        max_digits=60,
                        validators=[django.core.validators.MinValueValidator(0)],
                        verbose_name="tolerance (±)",
                    ),
                ),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="options",
                        to="quizzes.question",
                    ),
                ),
            ],
            options={
                "verbose_name": "answer",
                "verbose_name_plural": "answers",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Quiz",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.CharField(max_length=200, verbose_name="title")),
                ("instructions", models.TextField(blank=True, verbose_name="instructions")),
                (
                    "language",
                    models.CharField(
                        choices=[("en", "English"), ("fr", "Français")],
                        default="en",
                        help_text="Of the pupils' pages and of their numbers: 3,145 is a decimal in French.",
                        max_length=2,
                        verbose_name="language",
                    ),
                ),
                ("opens_at", models.DateTimeField(verbose_name="opening time")),
                ("closes_at", models.DateTimeField(verbose_name="closing time")),
                (
                    "time_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Minutes from the pupil's start. Leave empty for none.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="time limit",
                    ),
                ),
                (
                    "release",
                    models.CharField(
                        choices=[
                            ("after_closing", "Once the quiz has closed"),
                            ("at_once", "As soon as they are graded"),
                            ("withheld", "Not yet"),
                        ],
                        default="after_closing",
                        max_length=20,
                        verbose_name="show marks",
                    ),
                ),
                ("revision", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "author",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="author",
                    ),
                ),
            ],
            options={
                "verbose_name": "quiz",
                "verbose_name_plural": "quizzes",
            },
        ),
        migrations.AddField(
            model_name="question",
            name="quiz",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="questions",
                to="quizzes.quiz",
                verbose_name="quiz",
            ),
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True, verbose_name="time")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("question", "Question changed"),
                            ("settings", "Settings changed"),
                            ("regrade", "Regrade requested"),
                            ("override", "Mark overridden"),
                            ("extra_time", "Extra time changed"),
                            ("late", "Late answers decided"),
                            ("code", "Access code replaced"),
                        ],
                        max_length=20,
                        verbose_name="change",
                    ),
                ),
                ("before", models.TextField(blank=True, verbose_name="before")),
                ("after", models.TextField(blank=True, verbose_name="after")),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                (
                    "attempt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="quizzes.attempt",
                        verbose_name="attempt",
                    ),
                ),
                (
                    "teacher",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="teacher",
                    ),
                ),
                (
                    "quiz",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="changes",
                        to="quizzes.quiz",
                        verbose_name="quiz",
                    ),
                ),
            ],
            options={
                "verbose_name": "change",
                "verbose_name_plural": "changes",
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="quiz",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                to="quizzes.quiz",
                verbose_name="quiz",
            ),
        ),
        migrations.CreateModel(
            name="School",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200, unique=True, verbose_name="name")),
                (
                    "teachers",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Staff users who may write quizzes and import classes here.",
                        related_name="schools",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="teachers",
                    ),
                ),
            ],
            options={
                "verbose_name": "school",
                "verbose_name_plural": "schools",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="pupil",
            name="school",
            field=models.ForeignKey(
                db_index=False,
                editable=False,
                on_delete=django.db.models.deletion.PROTECT,
                to="quizzes.school",
            ),
        ),
        migrations.CreateModel(
            name="SchoolClass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "school",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="quizzes.school",
                        verbose_name="school",
                    ),
                ),
                (
                    "teachers",
                    models.ManyToManyField(
                        blank=True,
                        related_name="classes",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="teachers",
                    ),
                ),
            ],
            options={
                "verbose_name": "class",
                "verbose_name_plural": "classes",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="pupil",
            name="school_class",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="pupils",
                to="quizzes.schoolclass",
                verbose_name="class",
            ),
        ),
        migrations.CreateModel(
            name="Sitting",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("summarised", models.BooleanField(default=False)),
                (
                    "quiz",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sittings",
                        to="quizzes.quiz",
                    ),
                ),
                (
                    "school_class",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sittings",
                        to="quizzes.schoolclass",
                    ),
                ),
            ],
            options={
                "verbose_name": "sitting",
                "verbose_name_plural": "sittings",
            },
        ),
        migrations.AddField(
            model_name="attempt",
            name="sitting",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attempts",
                to="quizzes.sitting",
            ),
        ),
        migrations.AddConstraint(
            model_name="quiz",
            constraint=models.CheckConstraint(
                condition=models.Q(("closes_at__gt", models.F("opens_at"))),
                name="quiz_opens_first",
                violation_error_message="The quiz must close after it opens.",
            ),
        ),
        migrations.AddConstraint(
            model_name="schoolclass",
            constraint=models.UniqueConstraint(fields=("school", "name"), name="class_name_once"),
        ),
        migrations.AddConstraint(
            model_name="pupil",
            constraint=models.UniqueConstraint(
                fields=("school", "identifier"), name="pupil_identifier_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="sitting",
            constraint=models.UniqueConstraint(fields=("quiz", "school_class"), name="sit_once"),
        ),
        # Room on each page for the next draft and the mark, which then touch no index.
        migrations.RunSQL(
            "ALTER TABLE quizzes_attempt SET (fillfactor = 50)", migrations.RunSQL.noop
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("deadline__isnull", False), ("handed_in_at", None)),
                fields=["deadline"],
                name="attempt_running",
            ),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("pupil", "quiz"), name="attempt_once"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("code",), name="attempt_code_once"),
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("score", None), ("handed_in_at__isnull", False), _connector="OR"
                ),
                name="attempt_marked_after_hand_in",
            ),
        ),
    ]

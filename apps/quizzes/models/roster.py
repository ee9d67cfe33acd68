from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

# Whatever the database's own order, Éloïse and de la Tour come before Zoé.
ALPHABETICAL = "und-x-icu"


def full_name(first_name: str, last_name: str, identifier: str) -> str:
    return f"{first_name} {last_name}".strip() or identifier


class School(models.Model):
    """Class names and pupil IDs only have to be unique within one school."""

    name = models.CharField(_("name"), max_length=200, unique=True)
    teachers = models.ManyToManyField(
        settings.AUTH_USER_MODEL,
        verbose_name=_("teachers"),
        related_name="schools",
        blank=True,
        help_text=_("Staff users who may write quizzes and import classes here."),
    )

    class Meta:
        verbose_name = _("school")
        verbose_name_plural = _("schools")
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class SchoolClass(models.Model):
    school = models.ForeignKey(School, models.PROTECT, verbose_name=_("school"), db_index=False)
    name = models.CharField(_("name"), max_length=100)
    teachers = models.ManyToManyField(
        settings.AUTH_USER_MODEL, verbose_name=_("teachers"), related_name="classes", blank=True
    )

    class Meta:
        verbose_name = _("class")
        verbose_name_plural = _("classes")
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["school", "name"], name="class_name_once")]

    def __str__(self) -> str:
        return f"{self.name} ({self.school})"


class Pupil(models.Model):
    school = models.ForeignKey(School, models.PROTECT, editable=False, db_index=False)
    school_class = models.ForeignKey(
        SchoolClass, models.PROTECT, verbose_name=_("class"), related_name="pupils"
    )
    identifier = models.CharField(_("ID"), max_length=100)
    first_name = models.CharField(
        _("first name"), max_length=150, blank=True, db_collation=ALPHABETICAL
    )
    last_name = models.CharField(
        _("last name"), max_length=150, blank=True, db_collation=ALPHABETICAL
    )
    email = models.EmailField(_("email"), blank=True)

    class Meta:
        verbose_name = _("pupil")
        verbose_name_plural = _("pupils")
        constraints = [
            models.UniqueConstraint(fields=["school", "identifier"], name="pupil_identifier_once")
        ]

    def __str__(self) -> str:
        return full_name(self.first_name, self.last_name, self.identifier)

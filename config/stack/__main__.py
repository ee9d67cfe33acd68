import os
import sys

from django.core.management import execute_from_command_line

from config.stack.stack import Stack

os.environ.update({**Stack.current().environment(), **os.environ})
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
execute_from_command_line(["leveling", *sys.argv[1:]])

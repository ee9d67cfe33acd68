import shutil
import sys

from config.stack.packages import Package

NEWER = Package("python 3.13.*", "python3.13", "run the tests with Python 3.12 or later")


def python_for_django_6():
    if sys.version_info >= (3, 12):
        return sys.executable
    return shutil.which(NEWER.program, path=NEWER.search_path())


if __name__ == "__main__":
    print(python_for_django_6())

"""Make a new Mayan's database and static files, with no font from Google."""

import subprocess
import tarfile
import tempfile
from pathlib import Path
from shutil import copytree

import django
from django.core.management import call_command


def install_static_files() -> None:
    from mayan.apps.dependencies.classes import GoogleFontDependency, JavaScriptDependency

    for font in GoogleFontDependency.get_all(subclass_only=True):
        font.get_install_path().mkdir(parents=True, exist_ok=True)
        (font.get_install_path() / "import.css").touch()  # so the browser uses a font of its own
    packages = JavaScriptDependency.get_all(subclass_only=True)
    with tempfile.TemporaryDirectory() as scratch:
        wanted = [f"{package.name}@{package.version_string.lstrip('=')}" for package in packages]
        command = ["npm", "pack", "--silent", "--ignore-scripts", *wanted]
        archives = subprocess.check_output(command, cwd=scratch, text=True).split()
        for package, name in zip(packages, archives, strict=True):
            with tarfile.open(Path(scratch, name)) as archive:
                archive.extractall(unpacked := Path(scratch, f"{name}.d"), filter="data")
            copytree(unpacked / "package", package.get_install_path(), dirs_exist_ok=True)
            if package.replace_list:
                package.patch_files()
    call_command("appearance_prepare_static", interactive=False)


if __name__ == "__main__":
    django.setup()
    call_command("common_initial_setup", no_dependencies=True)
    install_static_files()

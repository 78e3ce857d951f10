from typing import Any

from django.db import migrations


def add_built_in_teams(apps: Any, schema_editor: Any) -> None:
    for name in "anonymous", "shared-key":
        apps.get_model("decisions", "Team").objects.create(name=name, built_in=name, max_in_flight=None)


class Migration(migrations.Migration):
    dependencies = [("decisions", "0001_initial")]
    operations = [migrations.RunPython(add_built_in_teams, migrations.RunPython.noop)]

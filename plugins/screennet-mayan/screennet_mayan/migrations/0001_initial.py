from django.conf import settings
from django.db import migrations, models


def _id() -> models.BigAutoField:
    return models.BigAutoField(
        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
    )


class Migration(migrations.Migration):
    initial = True
    dependencies = (
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
        ("storage", "0008_auto_20221024_0555"),
    )
    operations = (
        migrations.CreateModel(
            name="Recipient",
            fields=[
                ("id", _id()),
                (
                    "user",
                    models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+"),
                ),
                ("joined", models.DateTimeField()),
                ("name", models.CharField(max_length=200, unique=True)),
            ],
            options={"unique_together": {("user", "joined")}},
        ),
        migrations.CreateModel(
            name="StoredCopy",
            fields=[
                ("id", _id()),
                (
                    "download_file",
                    models.OneToOneField("storage.DownloadFile", models.CASCADE, related_name="+"),
                ),
                ("recipient", models.CharField(max_length=200)),
            ],
        ),
    )

from django.conf import settings
from django.db import models


class Recipient(models.Model):
    """The id by which ScreenNet knows an account."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    # Loading a backup can put another person's account under the same primary key.
    joined = models.DateTimeField()
    name = models.CharField(max_length=200, unique=True)

    class Meta:
        unique_together = (("user", "joined"),)


class StoredCopy(models.Model):
    """Says whose copy a file in Mayan's downloads area is."""

    download_file = models.OneToOneField("storage.DownloadFile", models.CASCADE, related_name="+")
    recipient = models.CharField(max_length=200)

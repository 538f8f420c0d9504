"""Usage: python_client.py URL ARCHIVE IMAGE, with openapi-python-client's on the path."""

import sys
from pathlib import Path

from firetower_client import AuthenticatedClient
from firetower_client.api.datasets import upload_dataset
from firetower_client.api.jobs import get_job, submit_job
from firetower_client.api.predictions import detect
from firetower_client.models import Architecture, JobRequest, JobRequestKind
from firetower_client.types import File

url, archive, image = sys.argv[1:]
client = AuthenticatedClient(url, "sesame")
with Path(archive).open("rb") as file:
    dataset = upload_dataset.sync("python_client", client=client, body=File(file))
request = JobRequest(
    kind=JobRequestKind.TRAIN,
    architecture=Architecture.FFDET,
    dataset=dataset.name,
    model="python_client",
    size=64,
    epochs=1,
)
job = get_job.sync(submit_job.sync(client=client, body=request).id, client=client, wait=300)
with Path(image).open("rb") as file:
    result = detect.sync(client=client, body=File(file), model=job.result.model, min_score=0)
print(result.model, result.width, len(result.detections) > 0)

"""Usage: generator.py URL ARCHIVE IMAGE, with OpenAPI Generator's Python client on the path."""

import sys
from pathlib import Path

import openapi_client as api

url, archive, image = sys.argv[1:]
client = api.ApiClient(api.Configuration(host=url, access_token="sesame"))
dataset = api.DatasetsApi(client).upload_dataset("generator", Path(archive).read_bytes())
request = api.JobRequest(
    kind="train", architecture="ffdet", dataset=dataset.name, model="generator", size=64, epochs=1
)
jobs = api.JobsApi(client)
job = jobs.get_job(jobs.submit_job(request, idempotency_key="generator").id, wait=300)
result = api.PredictionsApi(client).detect(image=image, model=job.result.model, min_score=0)
print(result.model, result.width, len(result.detections) > 0)

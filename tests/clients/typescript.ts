// Usage: node typescript.js URL ARCHIVE IMAGE, beside OpenAPI Generator's typescript-fetch client.
import { Configuration, DatasetsApi, JobsApi, PredictionsApi } from "./client";

declare const process: { argv: string[] };
declare const require: (name: "fs") => { openAsBlob(path: string): Promise<Blob> };

async function main(basePath: string, archive: string, image: string) {
  const { openAsBlob } = require("fs");
  const configuration = new Configuration({ basePath, accessToken: "sesame" });
  const body = await openAsBlob(archive);
  const dataset = await new DatasetsApi(configuration).uploadDataset({ name: "typescript", body });
  const jobs = new JobsApi(configuration);
  const { id } = await jobs.submitJob({
    jobRequest: { kind: "train", architecture: "ffdet", dataset: dataset.name, model: "typescript", size: 64, epochs: 1 },
  });
  const job = await jobs.getJob({ id, wait: 300 });
  const request = { image: await openAsBlob(image), model: job.result?.model, minScore: 0 };
  const found = await new PredictionsApi(configuration).detect(request);
  console.log(found.model, String(found.width), found.detections.length > 0 ? "True" : "False");
}

main(process.argv[2], process.argv[3], process.argv[4]);

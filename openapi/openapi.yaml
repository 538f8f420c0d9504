# The server reads this file to route requests and to validate parameters and JSON bodies.
# `x-form` describes a `pattern` in words, for error messages.
openapi: 3.0.3
info:
  title: firetower
  version: 0.1.0
  description: >-
    Detects wildfire in images, and trains on yours. Unknown JSON fields and query parameters are
    errors. Times are RFC 3339, in UTC.
  license: {name: Apache-2.0}
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}
tags:
  - {name: predictions}
  - {name: datasets}
  - {name: jobs}
  - {name: models}
  - {name: cameras}
  - {name: alerts}
  - {name: webhooks}
  - {name: inference, description: "The Open Inference Protocol v2, for KServe's and Triton's clients."}
  - {name: workers, description: What `firetower worker` calls.}
  - {name: service}

paths:
  /v1/detect:
    post:
      operationId: detect
      tags: [predictions]
      summary: Find fire and smoke in an image
      parameters:
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/min_score"
        - $ref: "#/components/parameters/iou"
        - $ref: "#/components/parameters/size"
        - $ref: "#/components/parameters/tile"
        - $ref: "#/components/parameters/nms"
        - name: masks
          in: query
          description: Also return a mask for each class that the model learned to segment.
          schema: {type: boolean, default: false}
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200":
          description: At most 300 detections, best first, in pixels of the upright original.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detections"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/classify:
    post:
      operationId: classify
      tags: [predictions]
      summary: Label a whole image
      parameters:
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/tile"
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200":
          description: The most probable class, and the probability of each.
          content: {application/json: {schema: {$ref: "#/components/schemas/Classification"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/render:
    post:
      operationId: render
      tags: [predictions]
      summary: Draw an image's detections and masks on it
      parameters:
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/min_score"
        - $ref: "#/components/parameters/iou"
        - $ref: "#/components/parameters/size"
        - $ref: "#/components/parameters/tile"
        - $ref: "#/components/parameters/nms"
        - {name: masks, in: query, schema: {type: boolean, default: true}}
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200": {$ref: "#/components/responses/Picture"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/explain:
    post:
      operationId: explain
      tags: [predictions]
      summary: Draw a heat map of the regions behind a prediction
      parameters:
        - $ref: "#/components/parameters/model"
        - name: method
          in: query
          description: Either Grad-CAM for a classifier, or Eigen-CAM for a detector. The default suits the model.
          schema: {type: string, enum: [grad_cam, guided_grad_cam, eigen_cam]}
        - name: label
          in: query
          description: The class that Grad-CAM explains; the most probable if not given.
          schema: {type: string}
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200": {$ref: "#/components/responses/Picture"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets:
    get:
      operationId: listDatasets
      tags: [datasets]
      summary: List the versions of datasets
      parameters:
        - {name: name, in: query, description: Only this dataset's versions., schema: {$ref: "#/components/schemas/Name"}}
        - {name: latest, in: query, description: Only the newest version of each dataset., schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/DatasetPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    put:
      operationId: uploadDataset
      tags: [datasets]
      summary: Import a zip or tar archive as the next version of a dataset
      description: Atomic. The layout is recognized from the archive.
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "201": {$ref: "#/components/responses/Dataset"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getDataset
      tags: [datasets]
      summary: Read a dataset's report; a bare name means the newest version
      responses:
        "200": {$ref: "#/components/responses/Dataset"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteDataset
      tags: [datasets]
      summary: Delete one version, or with a bare name all of them
      description: Rejected while a queued or running job needs it.
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{name}/samples:
    get:
      operationId: listSamples
      tags: [datasets]
      summary: List a dataset's images and their labels
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: split, in: query, schema: {$ref: "#/components/schemas/Split"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/SamplePage"}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: addSample
      tags: [datasets]
      summary: Add a labelled image, which makes the dataset's next version
      description: Boxes and a mask need the JSON form. An image that the dataset already has is relabeled, and keeps its split unless one is given.
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: split, in: query, schema: {$ref: "#/components/schemas/Split"}}
        - {name: label, in: query, schema: {$ref: "#/components/schemas/ClassName"}}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/NewSample"}}
          application/octet-stream: {schema: {type: string, format: binary}}
      responses:
        "201": {$ref: "#/components/responses/Dataset"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{name}/samples/{number}:
    get:
      operationId: getSample
      tags: [datasets]
      summary: Read one sample
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/number"
      responses:
        "200":
          description: The sample.
          content: {application/json: {schema: {$ref: "#/components/schemas/Sample"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateSample
      tags: [datasets]
      summary: Relabel one sample, which makes the dataset's next version
      description: Only the newest version can be changed. The sample keeps its number.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/number"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/SamplePatch"}}}
      responses:
        "200": {$ref: "#/components/responses/Dataset"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: removeSample
      tags: [datasets]
      summary: Remove one sample, which makes the dataset's next version
      description: Only the newest version can be changed. The other samples keep their numbers.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/number"
      responses:
        "200": {$ref: "#/components/responses/Dataset"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{name}/samples/{number}/render:
    get:
      operationId: renderSample
      tags: [datasets]
      summary: Render a sample with its labels drawn
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/number"
      responses:
        "200": {$ref: "#/components/responses/Picture"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/datasets/{name}/export:
    get:
      operationId: exportDataset
      tags: [datasets]
      summary: Download a dataset
      parameters:
        - $ref: "#/components/parameters/name"
        - {name: format, in: query, schema: {type: string, enum: [yolo, coco], default: yolo}}
      responses:
        "200":
          description: A zip archive.
          content: {application/zip: {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/files/{hash}:
    get:
      operationId: getFile
      tags: [datasets]
      summary: Download a sample's image or mask
      parameters:
        - name: hash
          in: path
          required: true
          schema: {type: string, pattern: "^[0-9a-f]{64}$", x-form: a SHA-256 in hexadecimal}
      responses:
        "200":
          description: The file.
          content: {"*/*": {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs:
    post:
      operationId: submitJob
      tags: [jobs]
      summary: Queue a job that trains, evaluates, calibrates, stylizes or imports
      parameters:
        - name: Idempotency-Key
          in: header
          description: Sent again with the same body, it returns the first job; with another, it is a 422.
          schema: {type: string, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json: {schema: {$ref: "#/components/schemas/JobRequest"}}
      responses:
        "202": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listJobs
      tags: [jobs]
      summary: List jobs
      parameters:
        - $ref: "#/components/parameters/order"
        - {name: state, in: query, schema: {$ref: "#/components/schemas/JobState"}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/JobPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}:
    get:
      operationId: getJob
      tags: [jobs]
      summary: Read a job, or wait for it to end
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/wait"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/metrics:
    get:
      operationId: getJobMetrics
      tags: [jobs]
      summary: Read a training job's losses for each step and scores for each epoch
      parameters:
        - $ref: "#/components/parameters/id"
        - name: after
          in: query
          description: Leave out the points up to this step.
          schema: {type: integer, minimum: 0, default: 0}
      responses:
        "200":
          description: The two series.
          content: {application/json: {schema: {$ref: "#/components/schemas/Series"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/errors:
    get:
      operationId: listJobErrors
      tags: [jobs]
      summary: List the images that an evaluation got wrong, worst first
      description: The worst 1,000 are kept. Any job but an evaluate job that has succeeded gives a 409.
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/EvaluationErrorPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/events:
    get:
      operationId: followJob
      tags: [jobs]
      summary: Follow a job from its start to its end
      parameters:
        - $ref: "#/components/parameters/id"
        - name: Last-Event-ID
          in: header
          description: The `id` of the last event received. The stream continues after it.
          schema: {type: string, pattern: "^[0-9]{1,18}-[0-9]{1,18}(-end)?$", x-form: the id of an event}
      responses:
        "200":
          description: Server-sent events. `step` and `epoch` carry a Point, and `job` a Job.
          content: {text/event-stream: {schema: {type: string}}}
        "204": {description: The client already has the final event.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/cancel:
    post:
      operationId: cancelJob
      tags: [jobs]
      summary: Stop a queued or running job, keeping its last checkpoint
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/jobs/{id}/resume:
    post:
      operationId: resumeJob
      tags: [jobs]
      summary: Queue a cancelled or failed job again, from its last checkpoint
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/models:
    get:
      operationId: listModels
      tags: [models]
      summary: List every version of every model, oldest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/ModelPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/models/{name}:
    parameters:
      - $ref: "#/components/parameters/name"
    get:
      operationId: getModel
      tags: [models]
      summary: Read a model's card; a bare name means the promoted version
      responses:
        "200": {$ref: "#/components/responses/Model"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: uploadModel
      tags: [models]
      summary: Add a downloaded model file as the next version of a model
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "201": {$ref: "#/components/responses/Model"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteModel
      tags: [models]
      summary: Delete one version, or with a bare name all of them
      description: Rejected for a default, for what a job needs, and for a promoted version while other versions exist.
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/models/{name}/weights:
    get:
      operationId: getWeights
      tags: [models]
      summary: Download a model as one file
      parameters:
        - $ref: "#/components/parameters/name"
        - name: format
          in: query
          description: >-
            `safetensors` can be uploaded again. `onnx` takes `image`, uint8 RGB [1,H,W,3], and gives a classifier's `scores`, or
            a detector's `boxes`, `scores` and `fire_probability`. Its metadata holds the `card`.
          schema: {type: string, enum: [safetensors, onnx], default: safetensors}
      responses:
        "200": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/models/{name}/promote:
    post:
      operationId: promoteModel
      tags: [models]
      summary: Choose the version that the bare name means
      parameters:
        - $ref: "#/components/parameters/name"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Promotion"}}}
      responses:
        "200": {$ref: "#/components/responses/Model"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/defaults:
    get:
      operationId: getDefaults
      tags: [models]
      summary: Read which models serve when a request names none
      responses:
        "200": {$ref: "#/components/responses/Defaults"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/defaults/{task}:
    put:
      operationId: setDefault
      tags: [models]
      summary: Choose the model that serves when a request names none
      parameters:
        - {name: task, in: path, required: true, schema: {type: string, enum: [classify, detect, camera]}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/DefaultChoice"}}}
      responses:
        "200": {$ref: "#/components/responses/Defaults"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/backbones/timm/{weights}:
    parameters:
      - name: weights
        in: path
        required: true
        schema: {type: string, pattern: '^\w{1,64}\.\w{1,64}$', x-form: "timm's name, such as resnet18.a1_in1k"}
    get:
      operationId: getBackbone
      tags: [models]
      summary: Download ImageNet weights, which the server first fetches from the hub if it must
      responses:
        "200": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: uploadBackbone
      tags: [models]
      summary: Provide timm's model.safetensors, on a site that cannot reach the hub
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "204": {description: Stored.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras:
    get:
      operationId: listCameras
      tags: [cameras]
      summary: List the cameras and their health
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/CameraPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras/{name}:
    parameters:
      - $ref: "#/components/parameters/bareName"
    put:
      operationId: putCamera
      tags: [cameras]
      summary: Add a camera, or replace its settings
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CameraSettings"}}}
      responses:
        "200":
          description: Its settings were replaced.
          content: {application/json: {schema: {$ref: "#/components/schemas/Camera"}}}
        "201":
          description: It was added.
          content: {application/json: {schema: {$ref: "#/components/schemas/Camera"}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: changeCamera
      tags: [cameras]
      summary: Change some of its settings
      description: Null resets a setting. A new `url` drops the old login, and a new `interval_seconds` resets `silent_seconds`.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CameraSettings"}}}
      responses:
        "200":
          description: The camera.
          content: {application/json: {schema: {$ref: "#/components/schemas/Camera"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getCamera
      tags: [cameras]
      summary: Read a camera
      responses:
        "200":
          description: The camera.
          content: {application/json: {schema: {$ref: "#/components/schemas/Camera"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteCamera
      tags: [cameras]
      summary: Delete a camera; its alerts are closed and kept
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras/{name}/test:
    post:
      operationId: testCamera
      tags: [cameras]
      summary: Get one frame from a camera's URL, or the cause of the failure
      description: >-
        Nothing is saved, and the camera need not exist. If it does, the body is applied to its settings as by PATCH.
        A stream can take a minute. The `detail` for an untrusted certificate ends with the `tls_fingerprint` to set.
      parameters:
        - $ref: "#/components/parameters/bareName"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/CameraSettings"}}}
      responses:
        "200": {$ref: "#/components/responses/Picture"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras/{name}/frames:
    post:
      operationId: pushFrame
      tags: [cameras]
      summary: Send a frame
      parameters:
        - $ref: "#/components/parameters/bareName"
        - name: time
          in: query
          description: >-
            When it was captured, however long ago; now if not given. More than two minutes in the future is an error.
            The same frame with the same time changes nothing.
          schema: {type: string, format: date-time}
        - name: view
          in: query
          description: The pan-tilt preset that it shows. If not given, the view is recognized from the image.
          schema: {$ref: "#/components/schemas/Name"}
      requestBody: {$ref: "#/components/requestBodies/Image"}
      responses:
        "200":
          description: The detection, and the camera's open `alerts`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Detections"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras/{name}/clear-frames:
    get:
      operationId: listClearFrames
      tags: [cameras]
      summary: List the frames that an adapt job would train on
      description: A bounded sample, without the frames within an hour of an alert that is not a false alarm.
      parameters:
        - $ref: "#/components/parameters/bareName"
      responses:
        "200":
          description: Runs of consecutive frames, oldest first.
          content: {application/json: {schema: {$ref: "#/components/schemas/ClearFrames"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/cameras/{name}/snapshot:
    get:
      operationId: getSnapshot
      tags: [cameras]
      summary: Read a camera's latest frame
      description: After a restart and until the next frame, it is one from the camera's last hour.
      parameters:
        - $ref: "#/components/parameters/bareName"
        - {name: view, in: query, description: The latest frame of this view., schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "200":
          description: The image file, as the camera sent it.
          headers:
            Last-Modified: {description: Its capture time., schema: {type: string}}
          content: {"*/*": {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/alerts:
    get:
      operationId: listAlerts
      tags: [alerts]
      summary: List alerts
      parameters:
        - {name: camera, in: query, schema: {$ref: "#/components/schemas/Name"}}
        - {name: state, in: query, schema: {$ref: "#/components/schemas/AlertState"}}
        - {name: judged, in: query, description: Whether it has a verdict., schema: {type: boolean}}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/AlertPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/alerts/{id}:
    get:
      operationId: getAlert
      tags: [alerts]
      summary: Read an alert
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The alert.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/alerts/{id}/verdict:
    post:
      operationId: judgeAlert
      tags: [alerts]
      summary: Say what an alert was, and perhaps add its frames to a dataset
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}
      responses:
        "200":
          description: The alert.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: clearVerdict
      tags: [alerts]
      summary: Withdraw an alert's verdict, and take its frames out of the dataset's next version
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The alert.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/alerts/{id}/close:
    post:
      operationId: closeAlert
      tags: [alerts]
      summary: Close an alert
      description: Smoke that is still in view opens a new one; a verdict silences it instead. A closed alert is unchanged.
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The alert.
          content: {application/json: {schema: {$ref: "#/components/schemas/Alert"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/incidents:
    get:
      operationId: listIncidents
      tags: [alerts]
      summary: List the fires that crossing bearings have located
      parameters:
        - {name: state, in: query, schema: {$ref: "#/components/schemas/AlertState"}}
        - {name: alert, in: query, description: Only the incident of this alert., schema: {type: integer, format: int64, minimum: 1}}
        - {name: format, in: query, schema: {type: string, enum: [json, geojson], default: json}}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json: {schema: {$ref: "#/components/schemas/IncidentPage"}}
            application/geo+json: {schema: {$ref: "#/components/schemas/IncidentFeatures"}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/incidents/{id}:
    get:
      operationId: getIncident
      tags: [alerts]
      summary: Read an incident
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "200":
          description: The incident.
          content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/events:
    get:
      operationId: listEvents
      tags: [alerts]
      summary: List what happened to alerts and cameras, oldest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/EventPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/webhooks:
    post:
      operationId: addWebhook
      tags: [webhooks]
      summary: Send events to a program, or to ntfy, Slack, Discord or Telegram
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewWebhook"}}}
      responses:
        "201":
          description: The webhook. Only this reply has its `secret`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listWebhooks
      tags: [webhooks]
      summary: List webhooks
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/WebhookPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/webhooks/{id}:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getWebhook
      tags: [webhooks]
      summary: Read a webhook
      responses:
        "200":
          description: The webhook.
          content: {application/json: {schema: {$ref: "#/components/schemas/Webhook"}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteWebhook
      tags: [webhooks]
      summary: Delete a webhook and its deliveries
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/webhooks/{id}/test:
    post:
      operationId: testWebhook
      tags: [webhooks]
      summary: Send it a test event, and enable it again after a 410
      parameters:
        - $ref: "#/components/parameters/id"
      responses:
        "202":
          description: The delivery.
          content: {application/json: {schema: {$ref: "#/components/schemas/Delivery"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/webhooks/{id}/deliveries:
    get:
      operationId: listDeliveries
      tags: [webhooks]
      summary: List its deliveries
      parameters:
        - $ref: "#/components/parameters/id"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeliveryPage"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs:
    post:
      operationId: claimJob
      tags: [workers]
      summary: Begin a run of the oldest queued job
      parameters:
        - $ref: "#/components/parameters/wait"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ClaimRequest"}}}
      responses:
        "201":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Claim"}}}
        "204": {description: No job is queued.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/progress:
    post:
      operationId: reportProgress
      tags: [workers]
      summary: Report progress and metrics
      description: A run that is silent for --worker-timeout counts as crashed. A 409 means that it has ended.
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RunReport"}}}
      responses:
        "204": {description: Recorded.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/checkpoint:
    parameters:
      - $ref: "#/components/parameters/id"
    get:
      operationId: getCheckpoint
      tags: [workers]
      summary: Download the job's last checkpoint
      responses:
        "200": {$ref: "#/components/responses/File"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: saveCheckpoint
      tags: [workers]
      summary: Replace the job's checkpoint
      parameters:
        - {name: epoch, in: query, required: true, schema: {type: integer, minimum: 1}}
        - {name: step, in: query, required: true, schema: {type: integer, minimum: 0}}
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "204": {description: Stored.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/model:
    put:
      operationId: publishModel
      tags: [workers]
      summary: Publish a training job's model, which ends the job
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "204": {description: Published.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/dataset:
    put:
      operationId: publishDataset
      tags: [workers]
      summary: Import a stylize job's archive, which ends the job
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody: {$ref: "#/components/requestBodies/File"}
      responses:
        "204": {description: Published.}
        default: {$ref: "#/components/responses/Problem"}

  /v1/runs/{id}/finish:
    post:
      operationId: finishRun
      tags: [workers]
      summary: End a run in any other way
      parameters:
        - $ref: "#/components/parameters/id"
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RunOutcome"}}}
      responses:
        "204": {description: Recorded.}
        default: {$ref: "#/components/responses/Problem"}

  /v2:
    get:
      operationId: inferenceServer
      tags: [inference]
      summary: The server's name and version
      responses:
        "200": {$ref: "#/components/responses/InferenceServer"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/health/live:
    get:
      operationId: inferenceLive
      tags: [inference]
      summary: Whether the server is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/InferenceStatus"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/health/ready:
    get:
      operationId: inferenceReady
      tags: [inference]
      summary: Whether the server takes requests
      security: []
      responses:
        "200": {$ref: "#/components/responses/InferenceStatus"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}:
    get:
      operationId: inferenceModel
      tags: [inference]
      summary: The inputs and outputs of the promoted version
      parameters:
        - $ref: "#/components/parameters/bareName"
      responses:
        "200": {$ref: "#/components/responses/InferenceModel"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}/ready:
    get:
      operationId: inferenceModelReady
      tags: [inference]
      summary: Load the promoted version, and say that it is ready
      parameters:
        - $ref: "#/components/parameters/bareName"
      responses:
        "200": {$ref: "#/components/responses/InferenceStatus"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}/infer:
    post:
      operationId: infer
      tags: [inference]
      summary: Predict with the promoted version
      parameters:
        - $ref: "#/components/parameters/bareName"
        - $ref: "#/components/parameters/jsonLength"
      requestBody: {$ref: "#/components/requestBodies/Inference"}
      responses:
        "200": {$ref: "#/components/responses/InferenceAnswer"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}/versions/{version}:
    get:
      operationId: inferenceVersion
      tags: [inference]
      summary: The inputs and outputs of one version
      parameters:
        - $ref: "#/components/parameters/bareName"
        - $ref: "#/components/parameters/version"
      responses:
        "200": {$ref: "#/components/responses/InferenceModel"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}/versions/{version}/ready:
    get:
      operationId: inferenceVersionReady
      tags: [inference]
      summary: Load one version, and say that it is ready
      parameters:
        - $ref: "#/components/parameters/bareName"
        - $ref: "#/components/parameters/version"
      responses:
        "200": {$ref: "#/components/responses/InferenceStatus"}
        default: {$ref: "#/components/responses/Problem"}

  /v2/models/{name}/versions/{version}/infer:
    post:
      operationId: inferWithVersion
      tags: [inference]
      summary: Predict with one version
      parameters:
        - $ref: "#/components/parameters/bareName"
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/jsonLength"
      requestBody: {$ref: "#/components/requestBodies/Inference"}
      responses:
        "200": {$ref: "#/components/responses/InferenceAnswer"}
        default: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: getHealth
      tags: [service]
      summary: Whether the server is alive
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /readyz:
    get:
      operationId: getReadiness
      tags: [service]
      summary: Whether the server takes requests
      security: []
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}

  /v1/settings:
    get:
      operationId: getSettings
      tags: [service]
      summary: Read the server's link, map and MQTT settings
      responses:
        "200":
          description: The settings.
          content: {application/json: {schema: {$ref: "#/components/schemas/ServerSettings"}}}
        default: {$ref: "#/components/responses/Problem"}

  /v1/session:
    get:
      operationId: getSession
      tags: [service]
      summary: What the request's token may do
      responses:
        "200":
          description: The token's role. On a server that requires no token, it is `admin`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}
        default: {$ref: "#/components/responses/Problem"}

  /openapi.json:
    get:
      operationId: getSpec
      tags: [service]
      summary: This document
      responses:
        "200":
          description: The OpenAPI document.
          content: {application/json: {schema: {type: object}}}
        default: {$ref: "#/components/responses/Problem"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [service]
      summary: Metrics for Prometheus
      responses:
        "200":
          description: Its text format.
          content: {text/plain: {schema: {type: string}, example: "firetower_queue_depth 0"}}
        default: {$ref: "#/components/responses/Problem"}

  /:
    get:
      operationId: getConsole
      tags: [service]
      summary: The web console
      security: []
      responses:
        "200":
          description: Its page.
          content: {text/html: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}

  /console/{file}:
    get:
      operationId: getConsoleFile
      tags: [service]
      summary: One of the console's files
      security: []
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200":
          description: The file.
          content: {"*/*": {schema: {type: string, format: binary}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: Needed when the server has --token, or listens on more than loopback.

  parameters:
    name: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Reference"}}
    version: {name: version, in: path, required: true, schema: {type: integer, format: int64, minimum: 1}}
    jsonLength:
      name: Inference-Header-Content-Length
      in: header
      description: The bytes of JSON before the input's binary data.
      schema: {type: integer, minimum: 1}
    bareName: {name: name, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    id: {name: id, in: path, required: true, schema: {type: integer, format: int64, minimum: 1}}
    model:
      name: model
      in: query
      description: The task's default model if not given.
      schema: {$ref: "#/components/schemas/Reference"}
    min_score:
      name: min_score
      in: query
      description: The lowest `score` to return. The default is the model's `min_score`.
      schema: {type: number, minimum: 0, maximum: 1}
    iou:
      name: iou
      in: query
      description: Of two boxes of a class with at least this CIoU, the lower-scored is dropped. 0.45 if not given.
      schema: {type: number, minimum: 0, maximum: 1}
    size:
      name: size
      in: query
      description: The longer side that the image is resized to. The default is the model's `size`.
      schema: {type: integer, minimum: 64, maximum: 2048}
    tile:
      name: tile
      in: query
      description: >-
        Also run on overlapping square tiles with this side, in the image's pixels: at least 64, and at most 400 tiles. Each is resized as an image
        would be. With neither `tile` nor `size`, a detector tiles an image of over 9 megapixels itself. 0 turns that off.
      schema: {type: integer, minimum: 0, maximum: 16384}
    nms: {name: nms, in: query, schema: {$ref: "#/components/schemas/Nms"}}
    number: {name: number, in: path, required: true, schema: {type: integer, format: int64, minimum: 1}}
    order: {name: order, in: query, schema: {type: string, enum: [oldest, newest], default: oldest}}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    cursor:
      name: cursor
      in: query
      description: The last page's `next`.
      schema: {type: string, pattern: "^[0-9]{1,18}$", x-form: "the last page's 'next'"}
    wait:
      name: wait
      in: query
      description: Seconds to wait for it, at most.
      schema: {type: number, minimum: 0, maximum: 86400, default: 0}

  requestBodies:
    Inference:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/InferenceRequest"}}}
    Image:
      required: true
      description: A JPEG, PNG, WebP, BMP or TIFF, or JSON with a `url` or `base64`, detected by content.
      content:
        multipart/form-data:
          schema:
            type: object
            required: [image]
            properties: {image: {type: string, format: binary}}
        application/octet-stream: {schema: {type: string, format: binary}}
        # JSON is also detected by content. If its media type were listed here, OpenAPI Generator's Python
        # client would send every image under that type, with an empty body.
        "*/*": {schema: {$ref: "#/components/schemas/ImageSource"}}
    File:
      required: true
      content: {application/octet-stream: {schema: {type: string, format: binary}}}

  responses:
    InferenceServer:
      description: The server.
      content: {application/json: {schema: {$ref: "#/components/schemas/InferenceServer"}}}
    InferenceStatus:
      description: OK.
      content: {application/json: {schema: {$ref: "#/components/schemas/InferenceStatus"}}}
    InferenceModel:
      description: The model.
      content: {application/json: {schema: {$ref: "#/components/schemas/InferenceModel"}}}
    InferenceAnswer:
      description: The outputs.
      content: {application/json: {schema: {$ref: "#/components/schemas/InferenceAnswer"}}}
    Problem:
      description: What went wrong. A 503 has Retry-After.
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Dataset:
      description: The dataset's report.
      content: {application/json: {schema: {$ref: "#/components/schemas/Dataset"}}}
    Job:
      description: The job.
      content: {application/json: {schema: {$ref: "#/components/schemas/Job"}}}
    Model:
      description: The model's card.
      content: {application/json: {schema: {$ref: "#/components/schemas/ModelCard"}}}
    Defaults:
      description: The default models.
      content: {application/json: {schema: {$ref: "#/components/schemas/Defaults"}}}
    Picture:
      description: The image, upright and at its own size.
      content: {image/jpeg: {schema: {type: string, format: binary}}}
    Status:
      description: OK.
      content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
    File:
      description: The file.
      content: {application/octet-stream: {schema: {type: string, format: binary}}}

  schemas:
    Reference:
      type: string
      description: A name, or `name:N` for one version.
      pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}(:[1-9][0-9]{0,8})?$"
      x-form: a name of up to 64 letters, digits, dots, dashes and underscores, with or without :VERSION
    Name:
      type: string
      pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
      x-form: a name of up to 64 letters, digits, dots, dashes and underscores
    Tile:
      type: integer
      description: >-
        Also run on overlapping square tiles with this side, in the image's pixels. Each is resized as an
        image would be, so the model's `size` shows them at their own resolution. At most 400.
      minimum: 64
      maximum: 16384
    Architecture: {type: string, enum: [afn, ffdet, stylizer]}
    ClassName: {type: string, pattern: '^\S(.{0,98}\S)?$', x-form: a class name of up to 100 characters with no space at either end}
    Split: {type: string, enum: [train, val, test]}
    JobState: {type: string, enum: [queued, running, succeeded, failed, cancelled]}
    Nms:
      type: string
      enum: [joint, plain]
      description: "`joint`, the default, weighs each box by how much of it the mask fills (JM-NMS)."
    Share: {type: number, minimum: 0, maximum: 1}
    Weight: {type: number, minimum: 0, maximum: 1000}
    Score: {type: number, nullable: true, description: A fraction; null if there was nothing to measure.}

    Problem:
      type: object
      example: {type: "about:blank", title: Not Found, status: 404, detail: "there is no model 'towers'; GET /v1/models lists them"}
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string, description: "The cause and, where there is one, the remedy."}
        error: {type: string, description: "Under /v2, the same as `detail`."}

    Status:
      type: object
      example: {status: ok, version: 0.1.0}
      required: [status, version]
      properties: {status: {type: string}, version: {type: string}}

    ImageSource:
      type: object
      example: {url: "https://example.org/photo.jpg"}
      description: One of the two.
      additionalProperties: false
      properties:
        base64: {type: string}
        url: {type: string, description: "A public http(s) address, or one within --allow-net."}

    Classification:
      type: object
      example: {model: "afn:1", label: smoke, score: 0.97, scores: {smoke: 0.97, fire: 0.01, sky: 0.01, land: 0.01}}
      required: [model, label, score, scores]
      properties:
        model: {type: string}
        label: {type: string}
        score: {type: number}
        scores: {type: object, additionalProperties: {type: number}}
        grid:
          type: array
          description: With `tile`, its rows from the top. The fields above are still the whole image's.
          items: {type: array, items: {$ref: "#/components/schemas/Cell"}}

    Cell:
      type: object
      required: [box, label, score, scores]
      properties:
        box: {$ref: "#/components/schemas/Box"}
        label: {type: string}
        score: {type: number}
        scores: {type: object, additionalProperties: {type: number}}

    Box:
      type: object
      additionalProperties: false
      required: [x_min, y_min, x_max, y_max]
      properties: {x_min: {type: number}, y_min: {type: number}, x_max: {type: number}, y_max: {type: number}}

    Detection:
      type: object
      required: [label, score, confidence, mask_ratio, box]
      properties:
        label: {type: string}
        score: {type: number, description: "`confidence`, weighed by `mask_ratio` if there is one."}
        confidence: {type: number}
        mask_ratio:
          type: number
          nullable: true
          description: The fraction of the box that the mask assigns to its class; null with `nms=plain` or no such mask.
        model: {type: string, description: "Only in the reply to a camera's frame, where two models may have run."}
        box: {$ref: "#/components/schemas/Box"}

    Mask:
      type: object
      required: [label, size, counts]
      properties:
        label: {type: string}
        size: {type: array, items: {type: integer}, description: Height and width.}
        counts: {type: string, description: COCO's compressed RLE.}

    Detections:
      type: object
      example:
        model: "ffdet:1"
        width: 1920
        height: 1080
        fire_probability: 0.99
        detections: [{label: fire, score: 0.7, confidence: 0.72, mask_ratio: 0.8, box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}}]
      required: [model, width, height, fire_probability, detections]
      properties:
        model: {type: string}
        width: {type: integer}
        height: {type: integer}
        fire_probability: {type: number, description: The probability that any of the model's classes is in the image.}
        has_background: {type: boolean, description: "Only in the reply to a camera's frame: whether the camera model could compare it with its view's background."}
        detections: {type: array, items: {$ref: "#/components/schemas/Detection"}}
        masks: {type: array, items: {$ref: "#/components/schemas/Mask"}}
        alerts: {type: array, description: For a camera's frame., items: {$ref: "#/components/schemas/Alert"}}

    SplitCounts:
      type: object
      required: [images, boxes, masks, labels, negatives, classes, box_sizes]
      properties:
        images: {type: integer}
        boxes: {type: integer}
        masks: {type: integer}
        labels: {type: integer, description: Images with a whole-image label.}
        negatives: {type: integer, description: Images known to have no boxes.}
        box_sizes:
          type: object
          description: Boxes by area, divided at 32x32 and 96x96 pixels.
          properties: {small: {type: integer}, medium: {type: integer}, large: {type: integer}}
        classes:
          type: object
          description: The boxes and whole-image labels of each class.
          additionalProperties: {type: integer}

    ImportCounts:
      type: object
      required: [total, used, skipped, reported]
      properties:
        total: {type: integer, description: The sum of the other three.}
        used: {type: integer}
        skipped: {type: integer, description: "Known by-products, such as a README or an annotated copy."}
        reported: {type: integer, description: "Not used, and named in `warnings` with the reason."}

    ImportWarning:
      type: object
      required: [file, line, message]
      properties: {file: {type: string}, line: {type: integer, nullable: true}, message: {type: string}}

    Dataset:
      type: object
      example:
        name: towers
        version: 1
        created_at: "2027-08-14T15:04:00Z"
        images: 400
        format: yolo
        classes: [smoke]
        located_classes: [smoke]
        mask_classes: []
        splits:
          train: {images: 400, boxes: 310, masks: 0, labels: 0, negatives: 90, classes: {smoke: 310}, box_sizes: {small: 200, medium: 100, large: 10}}
        warning_count: 0
        warnings: []
      required: [name, version, created_at, images, format, classes, located_classes, mask_classes, splits, warning_count, warnings]
      properties:
        name: {type: string}
        version: {type: integer}
        created_at: {type: string, format: date-time}
        images: {type: integer}
        format:
          type: string
          description: What the import recognized, such as `yolo`, `folders`, `unlabelled` or `voc+labelme+folders`.
        classes: {type: array, items: {type: string}}
        located_classes: {type: array, items: {type: string}, description: Those that boxes or masks mark.}
        mask_classes: {type: array, items: {type: string}, description: Those that masks mark.}
        splits: {type: object, additionalProperties: {$ref: "#/components/schemas/SplitCounts"}}
        files:
          description: The files of the imported archive. Absent if the dataset was not imported, or by an earlier release.
          allOf: [{$ref: "#/components/schemas/ImportCounts"}]
        label_entries:
          description: The rows, shapes, tags and masks in those files.
          allOf: [{$ref: "#/components/schemas/ImportCounts"}]
        warning_count: {type: integer}
        warnings: {type: array, description: The first 1000., items: {$ref: "#/components/schemas/ImportWarning"}}

    LabelledBox:
      type: object
      additionalProperties: false
      required: [label, box]
      properties:
        label: {$ref: "#/components/schemas/ClassName"}
        box: {$ref: "#/components/schemas/Box"}
        crowd: {type: boolean, description: "COCO's iscrowd: trained on, but left out of the scores."}

    NewSample:
      type: object
      example: {url: "https://example.org/photo.jpg", boxes: [{label: smoke, box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}}]}
      description: The image, as one of `base64` and `url`, and what is known of it.
      additionalProperties: false
      properties:
        base64: {type: string}
        url: {type: string}
        file_name: {type: string}
        split: {$ref: "#/components/schemas/Split"}
        label: {$ref: "#/components/schemas/ClassName"}
        boxes: {type: array, maxItems: 10000, items: {$ref: "#/components/schemas/LabelledBox"}}
        mask: {type: string, description: A PNG in base64.}

    SamplePatch:
      type: object
      example: {boxes: [{label: smoke, box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}}]}
      description: A field that is left out stays, and null makes it unknown. Empty `boxes` also remove the mask.
      additionalProperties: false
      properties:
        split: {$ref: "#/components/schemas/Split"}
        label: {type: string, nullable: true, pattern: '^\S(.{0,98}\S)?$', x-form: a class name of up to 100 characters with no space at either end}
        boxes: {type: array, nullable: true, maxItems: 10000, items: {$ref: "#/components/schemas/LabelledBox"}}
        mask: {type: string, nullable: true, description: A PNG in base64.}

    Sample:
      type: object
      example: {number: 1, name: images/a.jpg, split: train, image: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08, width: 1920, height: 1080, label: null, boxes: [], mask: null}
      description: A label that is null is unknown. An empty list of boxes says that nothing is there.
      required: [number, name, split, image, width, height, label, boxes, mask]
      properties:
        number: {type: integer, format: int64}
        name: {type: string}
        split: {$ref: "#/components/schemas/Split"}
        image: {type: string, description: Its hash for /v1/files.}
        width: {type: integer}
        height: {type: integer}
        label: {type: string, nullable: true}
        boxes: {type: array, nullable: true, items: {$ref: "#/components/schemas/LabelledBox"}}
        mask:
          type: string
          nullable: true
          description: The hash of a PNG in which 0 is background, 1 the first class and so on, and 255 unknown.
        labeled_by: {type: string, description: "The model that produced the labels, until someone relabels the sample."}
        uncertainty: {type: number, description: "With `labeled_by`: from 0 to 1."}

    JobRequest:
      type: object
      example: {kind: train, architecture: ffdet, dataset: towers, model: towers, max_minutes: 10}
      description: >-
        Defaults depend on the architecture and on where its weights come from; the job's `settings`
        show them all. An option that does not apply is an error.
      additionalProperties: false
      required: [kind]
      properties:
        kind: {type: string, enum: [train, evaluate, calibrate, stylize, label, adapt, import]}
        url: {type: string, description: "import. The archive, which becomes `dataset`."}
        output:
          description: stylize and label. The name of the dataset to make.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        styles:
          description: A dataset of style images. For afn, the second domain is then the stylized training images.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        stylizer:
          description: afn. The model that applies `styles`; the starter if not given.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        teacher:
          description: ffdet. A model, usually a larger one, whose outputs are learned beside the labels. It must have the same classes, tasks and anchors.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        dataset: {$ref: "#/components/schemas/Reference"}
        datasets:
          type: array
          description: In place of `dataset`. What one of them does not label adds no loss.
          minItems: 1
          maxItems: 32
          items: {$ref: "#/components/schemas/Reference"}
        model:
          description: The name to publish under, or the model to evaluate, stylize or label with.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        device: {$ref: "#/components/schemas/Device"}
        baseline:
          description: evaluate. A second model to score on the same images, such as the one being served.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        split: {$ref: "#/components/schemas/Split"}
        nms: {$ref: "#/components/schemas/Nms"}
        cameras:
          type: array
          description: adapt. The cameras whose clear frames it trains on.
          minItems: 1
          maxItems: 1000
          items: {$ref: "#/components/schemas/Name"}
        false_alerts_per_day:
          type: number
          description: adapt. The rate for each camera that sets the new model's `min_score`.
          minimum: 0
          maximum: 100
        classes:
          type: array
          description: train. The model's classes. By default, those of the starting model and then those of the datasets.
          minItems: 1
          maxItems: 250
          items: {$ref: "#/components/schemas/ClassName"}
        min_score:
          type: number
          description: For label, the lowest score that becomes a box. For training a camera model, its threshold. The starting model's by default.
          minimum: 0.001
          maximum: 1
        retention_weight:
          type: number
          description: train. The weight of the loss that keeps the starting model's skill at classes that the data does not label. 0 turns it off.
          minimum: 0
          maximum: 1000
        positive_classes:
          type: array
          description: afn. The classes that count as an alarm in the scores.
          items: {type: string}
        architecture: {$ref: "#/components/schemas/Architecture"}
        from:
          description: A model to fine-tune or to calibrate. Without this, `backbone` or `preset`, it is the starter.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        backbone:
          type: string
          description: "`timm/NAME.TAG` starts from its ImageNet weights, and a bare NAME from none."
        preset: {type: string, enum: [paper]}
        epochs: {type: integer, minimum: 1, maximum: 100000}
        max_minutes:
          type: number
          description: The schedule ends by this time. Without `epochs`, it takes all of it.
          minimum: 0
          exclusiveMinimum: true
          maximum: 1000000
        seed: {type: integer, format: int64, minimum: 0, maximum: 4294967295}
        size: {type: integer, minimum: 64, maximum: 2048, multipleOf: 32, description: The input's sides.}
        width: {type: string, enum: [s, "n"], description: "ffdet. The paper's channels, or half of them."}
        synthesis:
          type: object
          description: Synthetic landscapes with and without distant smoke, textured with the job's datasets. A camera model trains on nothing else.
          additionalProperties: false
          properties:
            batch_fraction: {type: number, minimum: 0, maximum: 0.9, description: Single-image models. The synthetic part of each batch.}
            crop: {type: integer, minimum: 64, maximum: 512, multipleOf: 32, description: "Camera models. A sample's sides, in pixels."}
            epoch_samples: {type: integer, minimum: 16, maximum: 10000000, description: Camera models.}
            validation_samples: {type: integer, minimum: 16, maximum: 2000, description: Camera models.}
            clip_reuse: {type: integer, minimum: 1, maximum: 64, description: The number of samples that share one landscape.}
            smoke_fraction: {type: number, minimum: 0.05, maximum: 1, description: The probability that a sample is given a plume.}
        mask_skip: {type: boolean, description: "ffdet. Whether the segmentation head also reads the backbone's map at stride 4."}
        min_float_fraction: {type: number, minimum: 0, maximum: 0.5, description: "calibrate. The layers that int8 harms most stay in float32, up to this fraction of the multiplications."}
        joint_slope: {type: integer, minimum: 1, maximum: 100, description: "ffdet. How steeply JM-NMS's factor rises with a box's `mask_ratio`."}
        anchors:
          type: array
          description: ffdet. Widths and heights in input pixels, three for each level from the finest.
          minItems: 9
          maxItems: 9
          items: {type: array, minItems: 2, maxItems: 2, items: {type: number, minimum: 1, maximum: 8192}}
        tasks:
          type: array
          description: ffdet. The heads to have; by default, those that the labels support.
          minItems: 1
          maxItems: 3
          items: {type: string, enum: [detection, segmentation, classification]}
        branches: {type: string, enum: [both, ddcn, ascn], description: afn.}
        grey: {type: boolean, description: afn. Whether the backbone sees the image in grey.}
        attention: {type: string, enum: [none, sam, cam, se, cbam, ccnet, ctam, ms_cam], description: afn.}
        encoder_stages: {type: integer, minimum: 2, maximum: 4, description: stylizer.}
        style_weight: {$ref: "#/components/schemas/Weight"}
        dilation: {type: integer, minimum: 1, maximum: 8, description: afn. Of the backbone's 3x3 convolutions.}
        dilate_from: {type: integer, minimum: 2, maximum: 5, description: afn. The first stage to dilate.}
        batch_size: {type: integer, minimum: 2, maximum: 1024}
        optimizer: {type: string, enum: [adamw, sgd]}
        learning_rate: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 10}
        backbone_rate: {type: number, minimum: 0, maximum: 10, description: The backbone's learning rate multiplier.}
        momentum: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 0.999}
        weight_decay: {$ref: "#/components/schemas/Share"}
        schedule: {type: string, enum: [cosine, step], description: "`step` divides the rate by 10 every 30 epochs."}
        warmup: {type: number, minimum: 0, maximum: 1, description: The fraction of the job over which the learning rate rises.}
        final_rate: {type: number, minimum: 0, maximum: 1, description: The fraction of the learning rate at which the cosine ends.}
        freeze: {type: integer, minimum: 0, maximum: 5, description: How many of the backbone's stages are frozen.}
        average_weights: {type: boolean, description: Validate and publish a running average of the weights.}
        precision: {type: string, enum: [auto, fp32, bf16], description: "`auto` trains in bf16 on a CPU or GPU that has it."}
        checkpoint_seconds: {type: number, minimum: 0, maximum: 86400}
        augment: {$ref: "#/components/schemas/Augmentation"}
        loss_weights: {$ref: "#/components/schemas/LossWeights"}
        label_smoothing: {$ref: "#/components/schemas/Share"}
        domain:
          description: afn. A second dataset, whose labels are not used, as the target domain.
          allOf: [{$ref: "#/components/schemas/Reference"}]
        domain_loss: {type: string, enum: [focal, cross_entropy]}
        domain_weight: {$ref: "#/components/schemas/Weight"}
        focal_alpha: {$ref: "#/components/schemas/Share"}
        focal_gamma: {type: number, minimum: 0, maximum: 10}

    Augmentation:
      type: object
      description: The first five are maximum perturbations; the rest are probabilities. `grey` is afn's; `stretch`, of the aspect ratio, and the last two are ffdet's.
      additionalProperties: false
      properties:
        hue: {$ref: "#/components/schemas/Share"}
        saturation: {$ref: "#/components/schemas/Share"}
        value: {$ref: "#/components/schemas/Share"}
        scale: {type: number, minimum: 0, maximum: 0.9}
        stretch: {$ref: "#/components/schemas/Share"}
        flip_horizontal: {$ref: "#/components/schemas/Share"}
        flip_vertical: {$ref: "#/components/schemas/Share"}
        grey: {$ref: "#/components/schemas/Share"}
        mosaic: {$ref: "#/components/schemas/Share"}
        diagonal_swap: {$ref: "#/components/schemas/Share"}

    LossWeights:
      type: object
      description: ffdet. The paper's eight weights; `extent`, of the box projection loss on masks; that of a `teacher`; and that of positives in its weighted cross-entropy.
      additionalProperties: false
      properties:
        class: {$ref: "#/components/schemas/Weight"}
        objectness: {$ref: "#/components/schemas/Weight"}
        box: {$ref: "#/components/schemas/Weight"}
        pixel: {$ref: "#/components/schemas/Weight"}
        iou: {$ref: "#/components/schemas/Weight"}
        extent: {$ref: "#/components/schemas/Weight"}
        detection: {$ref: "#/components/schemas/Weight"}
        segmentation: {$ref: "#/components/schemas/Weight"}
        classification: {$ref: "#/components/schemas/Weight"}
        peak: {$ref: "#/components/schemas/Weight"}
        positive: {$ref: "#/components/schemas/Weight"}
        teacher: {$ref: "#/components/schemas/Weight"}

    Device:
      type: string
      description: A job that names one waits for a worker that has it.
      enum: [cpu, cuda]

    Settings:
      type: object
      description: A JobRequest with every default filled in and every name pinned to a version.
      additionalProperties: true

    Progress:
      type: object
      required: [epoch, fraction]
      properties:
        epoch: {type: integer}
        fraction: {type: number, description: Of the whole job.}
        images_per_second: {type: number}
        eta_seconds: {type: number}

    Metrics:
      type: object
      description: Those that the model and the labels allow. For a detector, `accuracy` to `confusion` score `fire_probability`.
      properties:
        images: {type: integer}
        accuracy: {$ref: "#/components/schemas/Score"}
        detection_rate: {$ref: "#/components/schemas/Score"}
        false_alarm_rate: {$ref: "#/components/schemas/Score"}
        precision: {$ref: "#/components/schemas/Score"}
        f1: {$ref: "#/components/schemas/Score"}
        confusion:
          type: array
          description: A row for each true class, and a column for each predicted one.
          items: {type: array, items: {type: integer}}
        top3: {$ref: "#/components/schemas/Score"}
        log_loss: {type: number}
        calibration_error: {type: number, description: "The mean gap between confidence and accuracy, over ten bands of confidence."}
        best_temperature: {type: number}
        content_error: {type: number}
        style_error: {type: number}
        error: {type: number, description: "A stylizer's loss."}
        map: {$ref: "#/components/schemas/Score"}
        ap50: {$ref: "#/components/schemas/Score"}
        ap_small: {$ref: "#/components/schemas/Score"}
        ap_medium: {$ref: "#/components/schemas/Score"}
        ap_large: {$ref: "#/components/schemas/Score"}
        mar: {$ref: "#/components/schemas/Score"}
        ar_small: {$ref: "#/components/schemas/Score"}
        ar_medium: {$ref: "#/components/schemas/Score"}
        ar_large: {$ref: "#/components/schemas/Score"}
        best_min_score: {$ref: "#/components/schemas/Score"}
        classes:
          type: object
          description: The box scores of each class.
          additionalProperties: {type: object, additionalProperties: {$ref: "#/components/schemas/Score"}}
        precision_recall:
          type: object
          description: For each class, the precision at a recall of 0, 0.02 and so on to 1. Boxes match at an IoU of 0.5.
          additionalProperties: {type: array, items: {type: number}}
        pixel_accuracy: {$ref: "#/components/schemas/Score"}
        iou: {$ref: "#/components/schemas/Score"}
        miou: {$ref: "#/components/schemas/Score"}

    JobResult:
      type: object
      nullable: true
      description: A `model` and its `metrics`, or a `dataset`.
      properties:
        dataset: {type: string}
        model: {type: string}
        metrics: {$ref: "#/components/schemas/Metrics"}
        baseline: {$ref: "#/components/schemas/Baseline"}
        warnings: {type: array, items: {type: string}, description: The new model's.}
        adaptation: {$ref: "#/components/schemas/Adaptation"}

    Baseline:
      type: object
      description: The scores of a fine-tune's starting model, or of an evaluation's `baseline`, on the same images.
      required: [model, metrics]
      properties:
        model: {type: string}
        metrics: {$ref: "#/components/schemas/Metrics"}
        worse_scores:
          type: array
          description: The fine-tuned model's scores that are worse than these, such as `ap50` or `classes.smoke.ap50`.
          items: {type: string}

    EvaluationError:
      type: object
      example:
        {rank: 1, dataset: "towers:1", number: 7, name: ridge/0412.jpg, image: 9f2c, width: 1920, height: 1080, severity: 1, false_positives: 0, false_negatives: 1,
         ground_truth: {label: null, boxes: [{label: smoke, box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}}], mask: null}, prediction: {fire_probability: 0.1, detections: []}}
      required: [rank, dataset, number, name, image, width, height, severity, false_positives, false_negatives, ground_truth, prediction]
      properties:
        rank: {type: integer, description: 1 is the worst.}
        dataset: {type: string}
        number: {type: integer, format: int64, description: The sample's.}
        name: {type: string}
        image: {type: string, description: Its hash for /v1/files.}
        width: {type: integer}
        height: {type: integer}
        severity: {type: number, description: "Each mistake adds up to 1, by how confident it is."}
        false_positives: {type: integer, description: "Boxes, at the page's `min_score` and an IoU of 0.5."}
        false_negatives: {type: integer}
        ground_truth: {$ref: "#/components/schemas/GroundTruth"}
        prediction: {$ref: "#/components/schemas/EvaluatedPrediction"}

    GroundTruth:
      type: object
      description: The sample's labels, for the model's classes.
      required: [label, boxes, mask]
      properties:
        label: {type: string, nullable: true}
        boxes: {type: array, nullable: true, items: {$ref: "#/components/schemas/LabelledBox"}}
        mask: {type: string, nullable: true}

    EvaluatedPrediction:
      type: object
      description: A classifier's has the first three fields, and a detector's the rest.
      properties:
        label: {type: string}
        score: {type: number}
        scores: {type: object, additionalProperties: {type: number}}
        fire_probability: {type: number}
        mask_iou: {$ref: "#/components/schemas/Score"}
        detections:
          type: array
          description: The best 50, down to a score of 0.02.
          items: {$ref: "#/components/schemas/ScoredBox"}

    ScoredBox:
      type: object
      required: [label, score, box]
      properties: {label: {type: string}, score: {type: number}, box: {$ref: "#/components/schemas/Box"}}

    ClearFrames:
      type: object
      example: {runs: []}
      required: [runs]
      properties:
        runs: {type: array, items: {$ref: "#/components/schemas/ClearRun"}}

    ClearRun:
      type: object
      required: [view, frames]
      properties:
        view: {type: string}
        frames: {type: array, items: {$ref: "#/components/schemas/ClearFrame"}}

    ClearFrame:
      type: object
      required: [time_ms, image]
      properties:
        time_ms: {type: integer, format: int64, description: "The capture time, in milliseconds since 1970."}
        image: {type: string, description: Its hash for /v1/files.}

    Adaptation:
      type: object
      description: An adapted model and its starting model, on the held-out runs of clear frames.
      required: [training_runs, held_out_runs, held_out_days, held_out_hours, mined_false_positives, adapted, baseline]
      properties:
        training_runs: {type: integer}
        held_out_runs: {type: integer}
        held_out_days: {type: integer, description: 0 if all the frames are from one day.}
        held_out_hours: {type: number}
        mined_false_positives: {type: integer, description: The starting model's detections that training clips were cut around.}
        adapted: {$ref: "#/components/schemas/OperatingPoint"}
        baseline: {$ref: "#/components/schemas/OperatingPoint"}

    OperatingPoint:
      type: object
      required: [min_score, false_alerts, false_alerts_per_day, recall]
      properties:
        min_score: {type: number}
        false_alerts: {type: integer}
        false_alerts_per_day: {type: number, nullable: true}
        recall: {type: number, nullable: true, description: "Of synthetic plumes on those frames, in single frames."}

    Calibration:
      type: object
      description: Whether each value was `fitted` on validation, `inherited` from the starting model, `requested` by the job, or left at its `default`.
      properties: {min_score: {type: string}, temperature: {type: string}}

    Run:
      type: object
      required: [id, worker, state, first_epoch, error, started_at, finished_at]
      properties:
        id: {type: integer, format: int64}
        worker: {type: string}
        state: {type: string, enum: [running, succeeded, failed, cancelled, interrupted, crashed]}
        first_epoch: {type: integer}
        error: {type: string, nullable: true}
        started_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, nullable: true}

    Job:
      type: object
      example:
        id: 1
        kind: train
        state: queued
        progress: {epoch: 0, fraction: 0}
        result: null
        error: null
        created_at: "2027-08-14T15:04:00Z"
        finished_at: null
        runs: []
        settings: {kind: train, architecture: ffdet, dataset: "towers:1", from: "ffdet:1"}
      required: [id, kind, state, progress, result, error, created_at, finished_at, runs, settings]
      properties:
        id: {type: integer, format: int64}
        kind: {type: string}
        state: {$ref: "#/components/schemas/JobState"}
        progress: {$ref: "#/components/schemas/Progress"}
        result: {$ref: "#/components/schemas/JobResult"}
        error: {type: string, nullable: true}
        created_at: {type: string, format: date-time}
        finished_at: {type: string, format: date-time, nullable: true}
        runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
        settings: {$ref: "#/components/schemas/Settings"}

    Point:
      type: object
      description: A step has its losses. An epoch has their means, and the validation scores.
      required: [step, epoch]
      properties: {step: {type: integer}, epoch: {type: integer}}
      additionalProperties: {type: number}

    Series:
      type: object
      example: {steps: [{step: 1, epoch: 1, loss: 0.14}], epochs: [{step: 25, epoch: 1, loss: 0.11, ap50: 0.36}]}
      required: [steps, epochs]
      properties:
        steps: {type: array, items: {$ref: "#/components/schemas/Point"}}
        epochs: {type: array, items: {$ref: "#/components/schemas/Point"}}

    ModelCard:
      type: object
      example: {name: towers, version: 1, promoted: true, created_at: "2027-08-14T15:04:00Z", architecture: ffdet, backbone: ghost, size: 416, classes: [smoke], precision: int8, metrics: {ap50: 0.6}}
      required: [name, version, promoted, created_at, architecture, backbone, size]
      properties:
        name: {type: string}
        version: {type: integer}
        promoted: {type: boolean}
        created_at: {type: string, format: date-time}
        job_id: {type: integer, format: int64, nullable: true}
        architecture: {$ref: "#/components/schemas/Architecture"}
        backbone: {type: string}
        classes: {type: array, items: {type: string}}
        size: {type: integer}
        parameters: {type: integer}
        branches: {type: string}
        grey: {type: boolean}
        attention: {type: string}
        encoder_stages: {type: integer}
        tasks: {type: array, items: {type: string}}
        dilation: {type: integer}
        dilate_from: {type: integer}
        width: {type: string}
        mask_skip: {type: boolean}
        joint_slope: {type: integer, description: "The slope of JM-NMS's factor; 6 if absent."}
        anchors: {type: array, items: {type: array, items: {type: number}}}
        mask_classes: {type: array, items: {type: string}}
        min_score: {type: number, description: "The default threshold; `calibration` says where it came from."}
        precision: {type: string, enum: [int8, fp32], description: What the compiled engine serves it in.}
        quantization: {$ref: "#/components/schemas/Quantization"}
        temperature: {type: number, description: "Divides the logits of `scores` or `fire_probability`. Fitted on validation; 1 if absent."}
        calibration: {$ref: "#/components/schemas/Calibration"}
        adaptation: {$ref: "#/components/schemas/Adaptation"}
        retained_classes: {type: array, items: {type: string}, description: The starting model's classes that had no training example.}
        retained_tasks: {type: array, items: {type: string}, description: "`classification`, if that head is the starting model's, unchanged."}
        baseline: {$ref: "#/components/schemas/Baseline"}
        warnings: {type: array, items: {type: string}}
        best_epoch: {type: integer}
        metrics: {$ref: "#/components/schemas/Metrics"}
        training: {$ref: "#/components/schemas/Settings"}

    Quantization:
      type: object
      description: The validation scores that decided the precision; `int8` is the last variant tried.
      required: [fp32, int8, int8_layers, layers]
      properties:
        fp32: {type: object, additionalProperties: {type: number}}
        int8: {type: object, additionalProperties: {type: number}}
        int8_layers: {type: integer}
        layers: {type: integer, description: The convolutions that int8 would make faster.}

    Promotion:
      type: object
      example: {version: 2}
      additionalProperties: false
      required: [version]
      properties: {version: {type: integer, minimum: 1, maximum: 999999999}}

    DefaultChoice:
      type: object
      example: {model: towers}
      additionalProperties: false
      required: [model]
      properties: {model: {$ref: "#/components/schemas/Reference"}}

    Defaults:
      type: object
      example: {classify: afn, detect: towers, camera: ffdet-tower}
      required: [classify, detect, camera]
      properties: {classify: {type: string}, detect: {type: string}, camera: {type: string}}

    CameraSettings:
      type: object
      example: {interval_seconds: 30, tile: 640, azimuth: 270, field_of_view: 60, ignore_zones: [{x_min: 0, y_min: 0.9, x_max: 1, y_max: 1}]}
      description: A setting that is null has its default.
      additionalProperties: false
      properties:
        url:
          type: string
          nullable: true
          format: password
          maxLength: 2000
          description: >-
            An http(s) snapshot or MJPEG stream, or an rtsp(s) stream, to poll. Without it, the camera pushes.
            Responses show its login, path and query as `/***`; that form, sent back unchanged, keeps the URL and the password.
        username: {type: string, nullable: true, maxLength: 200, description: For Digest or Basic.}
        password: {type: string, nullable: true, format: password, maxLength: 200, description: Never shown again.}
        tls_fingerprint: {type: string, nullable: true, maxLength: 200, description: "The SHA-256 of the one certificate to trust, in hexadecimal, with or without colons. A new `url` drops it."}
        interval_seconds: {type: number, nullable: true, minimum: 0.1, maximum: 86400, description: Between frames; 60 if not given.}
        sensitivity:
          type: number
          nullable: true
          minimum: 0
          maximum: 1
          description: Higher values find fainter smoke and raise more false alerts; 0.5 if not given.
        model:
          description: The `camera` default if not given. A bare name follows promotions. Beside a camera model, the default detector runs too.
          type: string
          nullable: true
          pattern: "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}(:[1-9][0-9]{0,8})?$"
          x-form: a name of up to 64 letters, digits, dots, dashes and underscores, with or without :VERSION
        min_score: {type: number, nullable: true, minimum: 0, maximum: 1, description: "If not given, the model's, which one confirming frame must then beat by a third."}
        size: {type: integer, nullable: true, minimum: 64, maximum: 2048, description: The model's if not given.}
        tile:
          description: As in a detection request; no tiling if not given.
          type: integer
          nullable: true
          minimum: 64
          maximum: 16384
        ignore_zones:
          type: array
          nullable: true
          description: A detection with half of its box in these raises no alert.
          maxItems: 100
          items: {$ref: "#/components/schemas/Zone"}
        confirm_frames: {type: integer, nullable: true, minimum: 1, maximum: 30, description: An alert opens when this many frames show one spot; 3 if not given.}
        window_frames: {type: integer, nullable: true, minimum: 1, maximum: 30, description: Out of this many in a row; 5 if not given.}
        quiet_seconds: {type: integer, nullable: true, minimum: 1, maximum: 604800, description: It closes after this long unseen; 900 if not given.}
        silent_seconds: {type: integer, nullable: true, minimum: 1, maximum: 604800, description: Without a frame; five intervals if not given.}
        frozen_frames: {type: integer, nullable: true, minimum: 2, maximum: 100000, description: With the same pixels; 5 if not given.}
        latitude: {type: number, nullable: true, minimum: -90, maximum: 90}
        longitude: {type: number, nullable: true, minimum: -180, maximum: 180}
        azimuth: {type: number, nullable: true, minimum: 0, maximum: 360, description: Degrees clockwise from north of the view's centre.}
        field_of_view: {type: number, nullable: true, minimum: 0, exclusiveMinimum: true, maximum: 360, description: Degrees across.}
        projection: {type: string, nullable: true, description: "How x maps to a bearing: `pinhole`, or `panorama` for linear. If not given, pinhole below 180 degrees.", pattern: "^(pinhole|panorama)$", x-form: "'pinhole' or 'panorama'"}
        views:
          type: array
          nullable: true
          description: Settings that differ for some views.
          maxItems: 64
          items: {$ref: "#/components/schemas/ViewSettings"}

    ViewSettings:
      type: object
      description: Each replaces the camera's setting in that view.
      additionalProperties: false
      required: [name]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        ignore_zones: {type: array, maxItems: 100, items: {$ref: "#/components/schemas/Zone"}}
        azimuth: {type: number, minimum: 0, maximum: 360}
        field_of_view: {type: number, minimum: 0, exclusiveMinimum: true, maximum: 360}

    View:
      type: object
      required: [name, frames, last_frame_time]
      properties:
        name: {type: string, description: "The client's, or `auto-N` for a view that was recognized from the image."}
        frames: {type: integer, format: int64}
        last_frame_time: {type: string, format: date-time}

    Zone:
      type: object
      description: In fractions of the frame, from its top left.
      additionalProperties: false
      required: [x_min, y_min, x_max, y_max]
      properties:
        x_min: {$ref: "#/components/schemas/Share"}
        y_min: {$ref: "#/components/schemas/Share"}
        x_max: {$ref: "#/components/schemas/Share"}
        y_max: {$ref: "#/components/schemas/Share"}

    Camera:
      type: object
      example: {name: ridge, status: ok, error: null, frames: 12, last_frame_time: "2027-08-14T15:04:00Z", snapshot: null, open_alerts: 0, dropped_frames: 0, moving: false, views: [], created_at: "2027-08-14T15:04:00Z", settings: {interval_seconds: 30}}
      required: [name, status, error, frames, last_frame_time, snapshot, open_alerts, dropped_frames, moving, views, created_at, settings]
      properties:
        name: {type: string}
        status: {$ref: "#/components/schemas/CameraStatus"}
        error: {type: string, nullable: true}
        frames: {type: integer, format: int64}
        last_frame_time: {type: string, format: date-time, nullable: true}
        snapshot: {type: string, nullable: true, description: "The hash, for /v1/files, of a frame from its last hour."}
        open_alerts: {type: integer}
        dropped_frames: {type: integer, format: int64, description: Frames that the server was too busy to analyze.}
        moving: {type: boolean, description: Whether its latest frames show no view that it stays on or returns to.}
        views: {type: array, items: {$ref: "#/components/schemas/View"}}
        created_at: {type: string, format: date-time}
        settings: {$ref: "#/components/schemas/CameraSettings"}

    CameraStatus:
      type: string
      description: Only `ok` means that it is watching.
      enum: [waiting, ok, silent, unreachable, frozen, failing, overloaded, night, blank]
    DeliveryState: {type: string, enum: [pending, delivered, failed]}
    AlertState: {type: string, enum: [open, closed]}

    Evidence:
      type: object
      required: [time, image, width, height, model, label, score, box]
      properties:
        time: {type: string, format: date-time}
        image: {type: string, description: Its hash for /v1/files.}
        width: {type: integer}
        height: {type: integer}
        model: {type: string}
        label: {type: string}
        score: {type: number}
        box: {$ref: "#/components/schemas/Box"}

    PrecedingFrame:
      type: object
      description: A frame from before an alert's first sighting.
      required: [time, image, width, height]
      properties:
        time: {type: string, format: date-time}
        image: {type: string, description: Its hash for /v1/files.}
        width: {type: integer}
        height: {type: integer}

    Alert:
      type: object
      example:
        id: 1
        camera: ridge
        state: open
        label: smoke
        score: 0.7
        box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}
        first_box: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}
        extent: {x_min: 422, y_min: 668, x_max: 714, y_max: 898}
        width: 1920
        height: 1080
        bearing: 257.8
        model: "towers:1"
        sightings: 3
        first_seen: "2027-08-14T15:02:00Z"
        last_seen: "2027-08-14T15:04:00Z"
        opened_at: "2027-08-14T15:04:00Z"
        closed_at: null
        created_at: "2027-08-14T15:04:00Z"
        verdict: null
        dataset: null
        evidence: []
        preceding_frames: []
        view: auto-1
        close_reason: null
      description: Its times are those of frames, but for `created_at`. `box` is the latest, and `extent` is around them all.
      required: [id, camera, state, label, score, box, first_box, extent, width, height, bearing, model, sightings, first_seen, last_seen, opened_at, closed_at, created_at, verdict, dataset, evidence, preceding_frames, view, close_reason]
      properties:
        id: {type: integer, format: int64}
        camera: {type: string}
        state: {$ref: "#/components/schemas/AlertState"}
        label: {type: string}
        score: {type: number, description: The highest so far.}
        box: {$ref: "#/components/schemas/Box"}
        first_box: {$ref: "#/components/schemas/Box"}
        extent: {$ref: "#/components/schemas/Box"}
        width: {type: integer}
        height: {type: integer}
        bearing: {type: number, nullable: true, description: Degrees from north to the first box.}
        latitude: {type: number, nullable: true, description: The camera's.}
        longitude: {type: number, nullable: true}
        model: {type: string, description: The version that confirmed it.}
        sightings: {type: integer}
        first_seen: {type: string, format: date-time}
        last_seen: {type: string, format: date-time}
        opened_at: {type: string, format: date-time}
        closed_at: {type: string, format: date-time, nullable: true}
        created_at: {type: string, format: date-time}
        verdict: {type: string, nullable: true}
        dataset: {type: string, nullable: true, description: The version that gained its frames.}
        evidence: {type: array, items: {$ref: "#/components/schemas/Evidence"}}
        preceding_frames: {type: array, items: {$ref: "#/components/schemas/PrecedingFrame"}}
        view: {type: string, nullable: true}
        close_reason:
          type: string
          nullable: true
          description: >-
            `quiet` if frames that could have shown the fire did not; `gap` if there were no such frames, so that it may
            still be burning; `operator`; or `camera_deleted`.

    Verdict:
      type: object
      example: {verdict: false_alarm, dataset: mistakes}
      additionalProperties: false
      required: [verdict]
      properties:
        verdict: {type: string, enum: [fire, other_smoke, false_alarm]}
        dataset:
          description: Gains the evidence, as negatives for a false alarm and else with the model's boxes. It is made if need be.
          allOf: [{$ref: "#/components/schemas/Name"}]
        split: {$ref: "#/components/schemas/Split"}

    Incident:
      type: object
      example:
        id: 1
        state: open
        latitude: 37.4
        longitude: -122.1
        radius_meters: 540
        alerts: [7, 8]
        bearings:
          - {alert: 7, camera: south, latitude: 37.3, longitude: -122.1, bearing: 0, state: open, verdict: null}
          - {alert: 8, camera: west, latitude: 37.4, longitude: -122.2, bearing: 90, state: open, verdict: null}
        created_at: "2027-08-14T15:04:00Z"
      description: Alerts whose bearings cross. The position is null if no crossing remains without the false alarms.
      required: [id, state, latitude, longitude, radius_meters, alerts, bearings, created_at]
      properties:
        id: {type: integer, format: int64}
        state: {$ref: "#/components/schemas/AlertState"}
        latitude: {type: number, nullable: true}
        longitude: {type: number, nullable: true}
        radius_meters: {type: number, nullable: true, description: "Contains the fire with a probability of 95%, if the cameras' azimuths are good to a degree."}
        alerts: {type: array, description: Their ids., items: {type: integer, format: int64}}
        bearings: {type: array, items: {$ref: "#/components/schemas/IncidentBearing"}}
        created_at: {type: string, format: date-time}

    IncidentBearing:
      type: object
      description: One alert's line of sight, from its camera's position.
      required: [alert, camera, latitude, longitude, bearing, state, verdict]
      properties:
        alert: {type: integer, format: int64}
        camera: {type: string}
        latitude: {type: number}
        longitude: {type: number}
        bearing: {type: number}
        state: {$ref: "#/components/schemas/AlertState"}
        verdict: {type: string, nullable: true}

    IncidentPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Incident"}}
        next: {type: string, nullable: true}

    IncidentFeatures:
      type: object
      example: {type: FeatureCollection, features: [], next: null}
      description: A page as a GeoJSON FeatureCollection.
      required: [type, features, next]
      properties:
        type: {type: string}
        features: {type: array, items: {$ref: "#/components/schemas/IncidentFeature"}}
        next: {type: string, nullable: true}

    IncidentFeature:
      type: object
      required: [type, id, geometry, properties]
      properties:
        type: {type: string}
        id: {type: integer, format: int64}
        geometry:
          type: object
          nullable: true
          required: [type, coordinates]
          properties:
            type: {type: string}
            coordinates: {type: array, description: "Longitude, then latitude.", items: {type: number}}
        properties: {$ref: "#/components/schemas/Incident"}

    ServerSettings:
      type: object
      example: {public_url: "https://fire.example.org", tile_url: null, tile_attribution: null, mqtt: {url: "mqtt://broker:1883", connected: true, error: null}}
      description: Each is null unless its flag is set.
      required: [public_url, tile_url, tile_attribution, mqtt]
      properties:
        public_url: {type: string, nullable: true}
        tile_url: {type: string, nullable: true, description: "A template with {z}, {x} and {y}."}
        tile_attribution: {type: string, nullable: true, description: Plain text.}
        mqtt:
          type: object
          nullable: true
          required: [url, connected, error]
          properties:
            url: {type: string, description: Without its login.}
            connected: {type: boolean}
            error: {type: string, nullable: true}

    EventType:
      type: string
      enum: [alert.opened, alert.closed, alert.judged, camera.silent, camera.unreachable, camera.frozen, camera.failing, camera.overloaded, camera.night, camera.blank, camera.recovered, incident.opened, incident.updated, incident.closed, webhook.test]

    Event:
      type: object
      example: {id: 1, type: camera.silent, timestamp: "2027-08-14T15:04:00Z", data: {name: ridge, status: silent}}
      description: A webhook's body is this without the `id`.
      required: [id, type, timestamp, data]
      properties:
        id: {type: integer, format: int64}
        type: {$ref: "#/components/schemas/EventType"}
        timestamp: {type: string, format: date-time}
        data: {type: object, additionalProperties: true, description: "The Alert, Camera, Incident or Webhook, as it was then."}

    WebhookFormat:
      type: string
      description: "`json`, the default, is the signed event. The others are messages for people."
      enum: [json, ntfy, slack, discord, telegram]

    NewWebhook:
      type: object
      example: {url: "https://example.org/hooks/fire", events: [alert.opened]}
      additionalProperties: false
      required: [url]
      properties:
        url: {type: string, format: password, maxLength: 2000, description: "A public http(s) address, or one within --allow-net."}
        format: {$ref: "#/components/schemas/WebhookFormat"}
        name: {type: string, maxLength: 200, description: "To tell webhooks apart, since their URLs are not shown."}
        events: {type: array, minItems: 1, maxItems: 32, description: "If not given, all for `json`, and those that people need for the other formats.", items: {$ref: "#/components/schemas/EventType"}}

    Webhook:
      type: object
      example: {id: 1, name: null, format: json, url: "https://example.org/...", events: null, enabled: true, pending: 0, created_at: "2027-08-14T15:04:00Z"}
      required: [id, name, format, url, events, enabled, pending, created_at]
      properties:
        id: {type: integer, format: int64}
        name: {type: string, nullable: true}
        format: {$ref: "#/components/schemas/WebhookFormat"}
        url: {type: string, description: "Only the origin, since a path may hold a token."}
        events: {type: array, nullable: true, items: {$ref: "#/components/schemas/EventType"}}
        enabled: {type: boolean}
        pending: {type: integer, description: Events not yet delivered.}
        secret: {type: string, description: Signs the `json` format.}
        created_at: {type: string, format: date-time}

    Delivery:
      type: object
      example: {event_id: 1, message_id: msg_5d41402abc4b2a76, type: alert.opened, state: delivered, attempts: 1, last_attempt_at: "2027-08-14T15:04:00Z", error: null}
      required: [event_id, message_id, type, state, attempts, last_attempt_at, error]
      properties:
        event_id: {type: integer, format: int64}
        message_id: {type: string, description: The `webhook-id` header.}
        type: {$ref: "#/components/schemas/EventType"}
        state: {$ref: "#/components/schemas/DeliveryState"}
        attempts: {type: integer}
        last_attempt_at: {type: string, format: date-time, nullable: true}
        error: {type: string, nullable: true}

    ClaimRequest:
      type: object
      example: {worker: shed}
      additionalProperties: false
      required: [worker]
      properties:
        worker: {type: string}
        device: {$ref: "#/components/schemas/Device"}
        dedicated: {type: boolean, description: Take only the jobs that name that device.}

    Claim:
      type: object
      example: {id: 1, job_id: 1, settings: {kind: evaluate}, has_checkpoint: false}
      required: [id, job_id, settings, has_checkpoint]
      properties:
        id: {type: integer, format: int64}
        job_id: {type: integer, format: int64}
        settings: {$ref: "#/components/schemas/Settings"}
        has_checkpoint: {type: boolean}

    RunReport:
      type: object
      example: {progress: {epoch: 1, fraction: 0.1}, steps: [{step: 1, epoch: 1, loss: 0.14}]}
      additionalProperties: false
      properties:
        progress: {$ref: "#/components/schemas/Progress"}
        steps: {type: array, items: {$ref: "#/components/schemas/Point"}}
        epochs: {type: array, items: {$ref: "#/components/schemas/Point"}}
        errors: {type: array, items: {$ref: "#/components/schemas/EvaluationError"}}

    RunOutcome:
      type: object
      example: {state: failed, error: the loss became NaN}
      additionalProperties: false
      required: [state]
      properties:
        state: {type: string, enum: [succeeded, failed, interrupted, crashed]}
        baseline: {type: object, additionalProperties: true}
        metrics: {type: object, additionalProperties: true}
        error_summary: {type: object, additionalProperties: true, description: An evaluation's `total` and `min_score`.}
        error: {type: string}

    DatasetPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
        next: {type: string, nullable: true}

    SamplePage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Sample"}}
        next: {type: string, nullable: true}

    JobPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: string, nullable: true}

    EvaluationErrorPage:
      type: object
      required: [items, next, total]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/EvaluationError"}}
        total: {type: integer, description: "The number of wrong images, listed or not."}
        min_score: {type: number, description: The threshold at which a detector's errors were counted.}
        next: {type: string, nullable: true}

    ModelPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/ModelCard"}}
        next: {type: string, nullable: true}

    CameraPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Camera"}}
        next: {type: string, nullable: true}

    AlertPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Alert"}}
        next: {type: string, nullable: true}

    EventPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: string, nullable: true}

    WebhookPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Webhook"}}
        next: {type: string, nullable: true}

    DeliveryPage:
      type: object
      required: [items, next]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Delivery"}}
        next: {type: string, nullable: true}

    InferenceServer:
      type: object
      example: {name: firetower, version: 0.1.0, extensions: []}
      required: [name, version, extensions]
      properties:
        name: {type: string}
        version: {type: string}
        extensions: {type: array, items: {type: string}}

    InferenceStatus:
      type: object
      example: {name: ffdet, ready: true}
      required: [ready]
      properties: {name: {type: string}, live: {type: boolean}, ready: {type: boolean}}

    Tensor:
      type: object
      required: [name, datatype, shape]
      properties:
        name: {type: string}
        datatype: {type: string}
        shape: {type: array, items: {type: integer}}
        data: {type: array, items: {}}

    InferenceModel:
      type: object
      example: {name: afn, versions: ["1"], platform: firetower, classes: [smoke, clear], inputs: [{name: image, datatype: BYTES, shape: [1]}], outputs: [{name: scores, datatype: FP32, shape: [2]}]}
      required: [name, versions, platform, classes, inputs, outputs]
      properties:
        name: {type: string}
        versions: {type: array, items: {type: string}}
        platform: {type: string}
        classes: {type: array, items: {type: string}, description: In the order of a classifier's `scores`.}
        inputs: {type: array, items: {$ref: "#/components/schemas/Tensor"}}
        outputs: {type: array, items: {$ref: "#/components/schemas/Tensor"}}

    Session:
      type: object
      example: {role: operator}
      required: [role]
      properties:
        role: {type: string, enum: [admin, operator, predict]}

    InferenceRequest:
      type: object
      example: {inputs: [{name: image, datatype: BYTES, shape: [1], data: [/9j/4AAQ]}], parameters: {min_score: 0.3}}
      additionalProperties: true
      required: [inputs]
      properties:
        id: {type: string, maxLength: 1000}
        parameters: {$ref: "#/components/schemas/InferenceOptions"}
        inputs: {type: array, minItems: 1, maxItems: 1, items: {$ref: "#/components/schemas/InferenceInput"}}
        outputs: {type: array, maxItems: 8, items: {$ref: "#/components/schemas/InferenceOutput"}}

    InferenceOptions:
      type: object
      description: As in a detection. Other parameters, such as Triton's `timeout` and `priority`, are ignored. Outputs are always JSON.
      additionalProperties: true
      properties:
        min_score: {type: number, minimum: 0, maximum: 1}
        iou: {type: number, minimum: 0, maximum: 1}
        size: {type: integer, minimum: 64, maximum: 2048}
        tile: {$ref: "#/components/schemas/Tile"}
        nms: {$ref: "#/components/schemas/Nms"}
        binary_data_output: {type: boolean}

    InferenceInput:
      type: object
      additionalProperties: false
      required: [name, datatype, shape]
      properties:
        name: {type: string, enum: [image]}
        datatype: {type: string, enum: [BYTES]}
        shape: {type: array, minItems: 1, maxItems: 2, items: {type: integer, minimum: 1, maximum: 1}}
        data: {type: array, minItems: 1, maxItems: 1, items: {}, description: "An image file as a base64 string, flat or nested in `shape`."}
        parameters: {type: object, additionalProperties: true}

    InferenceOutput:
      type: object
      additionalProperties: false
      required: [name]
      properties:
        name: {type: string}
        parameters: {type: object, additionalProperties: true}

    InferenceAnswer:
      type: object
      example: {model_name: afn, model_version: "1", outputs: [{name: label, datatype: BYTES, shape: [1], data: [smoke]}]}
      required: [model_name, model_version, outputs]
      properties:
        model_name: {type: string}
        model_version: {type: string}
        id: {type: string}
        outputs: {type: array, items: {$ref: "#/components/schemas/Tensor"}}

# A training job's settings are its architecture's `default`, then one of the layers after it, then
# the request. An option that `default` lacks does not apply to that architecture.
#   pretrained  ImageNet weights in the backbone
#   scratch     no weights at all
#   fine_tune   everything from a trained model
#   paper       "preset": "paper"
# A trained ConvNeXt backbone then also gets the `convnext` layer, except under a preset.
# The `tower` backbone gets the `tower` layer, and an adapt job then the `adapt` layer.
# A fine-tune whose data does not label some of its starting model's classes gets `retention` last.

afn:
  default:
    size: 224
    branches: both
    grey: true
    attention: ms_cam
    dilation: 2
    dilate_from: 5
    epochs: 20
    batch_size: 32
    optimizer: adamw
    learning_rate: 0.001
    backbone_rate: 1
    momentum: 0.9
    weight_decay: 0.01
    schedule: cosine
    warmup: 0.05
    final_rate: 0.01
    freeze: 0
    average_weights: true
    classes: null # the starting model's, then the datasets'
    retention_weight: 1
    label_smoothing: 0.05
    synthesis: {batch_fraction: 0, clip_reuse: 2, smoke_fraction: 0.55}
    domain: null
    styles: null
    stylizer: null
    domain_loss: focal
    domain_weight: 1
    focal_alpha: 0.5
    focal_gamma: 2
    positive_classes: [smoke, fire]
    augment:
      {hue: 0.015, saturation: 0.4, value: 0.3, scale: 0.4, flip_horizontal: 0.5, flip_vertical: 0,
       grey: 0}
  pretrained: {backbone_rate: 0.5}
  scratch: {epochs: 60}
  fine_tune: {backbone_rate: 0.2, freeze: 3}
  retention: {learning_rate: 0.0005}
  convnext: {grey: false, epochs: 10, backbone_rate: 0.2, freeze: 3, domain_weight: 0.2}
  paper:
    backbone: timm/densenet169.tv_in1k
    epochs: 300
    batch_size: 64
    learning_rate: 0.0003
    weight_decay: 0
    warmup: 0
    average_weights: false
    label_smoothing: 0

ffdet:
  default:
    size: 416
    width: "n"
    mask_skip: false # a model from before it existed has none
    joint_slope: 6 # likewise
    tasks: null # those that the labels can teach
    anchors: [[10, 13], [16, 30], [33, 23], [30, 61], [62, 45], [59, 119], [116, 90], [156, 198], [373, 326]]
    epochs: 50
    batch_size: 16
    optimizer: adamw
    learning_rate: 0.002
    backbone_rate: 1
    momentum: 0.9
    weight_decay: 0.02
    schedule: cosine
    warmup: 0.03
    final_rate: 0.02
    freeze: 0
    average_weights: true
    classes: null # the starting model's, then the datasets'
    retention_weight: 3
    teacher: null
    synthesis: {batch_fraction: 0, clip_reuse: 2, smoke_fraction: 0.75}
    loss_weights:
      {class: 1, objectness: 1, box: 0.05, pixel: 0.5, iou: 0.4, extent: 0.1, peak: 0,
       detection: 1, segmentation: 0.1, classification: 0.03, positive: 1, teacher: 3}
    augment:
      {hue: 0.015, saturation: 0.5, value: 0.4, scale: 0.4, flip_horizontal: 0.5, flip_vertical: 0,
       stretch: 0, mosaic: 0.3, diagonal_swap: 0.1}
  pretrained: {mask_skip: true, joint_slope: 24, backbone_rate: 0.25}
  scratch: {mask_skip: true, joint_slope: 24, epochs: 100, learning_rate: 0.004}
  fine_tune: {epochs: 30, backbone_rate: 0.25}
  retention: {learning_rate: 0.0005}
  convnext:
    width: s
    epochs: 15
    backbone_rate: 0.1
    freeze: 3
    weight_decay: 0.05
    loss_weights: {segmentation: 0.3}
    augment: {saturation: 0.3, value: 0.25, stretch: 0.5, mosaic: 0.6}
  tower:
    size: 1024
    joint_slope: 6
    min_score: null # the starting model's, as synthetic samples cannot choose one
    anchors: [[12, 8], [14, 20], [32, 12], [28, 44], [56, 24], [64, 64], [150, 44], [90, 150], [200, 130]]
    epochs: 20
    batch_size: 32
    learning_rate: 0.003
    backbone_rate: 1
    weight_decay: 0.03
    synthesis:
      {crop: 192, epoch_samples: 20000, validation_samples: 600, clip_reuse: 4, smoke_fraction: 0.6}
    loss_weights:
      {objectness: 16, box: 0.02, peak: 0.1, pixel: 1, iou: 0.15, extent: 0, segmentation: 0.3,
       classification: 0.02}
  paper:
    backbone: ghost
    width: s
    epochs: 200
    batch_size: 32
    optimizer: sgd
    learning_rate: 0.01
    momentum: 0.937
    weight_decay: 0.0005
    warmup: 0.015
    final_rate: 0.1
    loss_weights: {class: 0.5, extent: 0, classification: 0.2}
    augment: {saturation: 0.7, scale: 0.5, flip_vertical: 0.5, mosaic: 1, diagonal_swap: 0.15}
  adapt:
    model: site
    cameras: null
    false_alerts_per_day: 1
    epochs: 8
    learning_rate: 0.0005
    synthesis: {epoch_samples: 4000, validation_samples: 400, clip_reuse: 1, smoke_fraction: 0.5}

stylizer:
  default:
    size: 128
    encoder_stages: 2
    styles: null
    style_weight: 2
    epochs: 10
    batch_size: 4
    optimizer: adamw
    learning_rate: 0.001
    momentum: 0.9
    weight_decay: 0
    schedule: cosine
    warmup: 0.02
    final_rate: 0.02
    average_weights: true
    augment: {hue: 0.05, saturation: 0.3, value: 0.2, scale: 0.6, flip_horizontal: 0.5, flip_vertical: 0}
  paper:
    backbone: timm/resnet18.a1_in1k
    size: 256
    batch_size: 8
    learning_rate: 0.0001

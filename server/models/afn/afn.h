/* AFN, the adversarial fusion network for smoke classification. docs/models.md describes it. */
#pragma once

#include "models/architecture.h"

extern const struct architecture afn_architecture;

enum afn_output {
    AFN_LABEL,  /* [N,classes,1,1] logits */
    AFN_DOMAIN, /* [N,1,1,1], the logit of "second domain"; only with a domain discriminator */
    AFN_DDCN,   /* each branch's last map, [N,C,H/32,W/32], if the model has that branch */
    AFN_ASCN,
};

graph *afn_build_graph(const model_config *config);

/* The batch is `count` labeled images, then any second-domain ones, whose weight is `lambda`. */
struct loss afn_compute_loss(scope *s, tensor *const *outputs, const int *labels, int count,
                             const struct loss_config *options, float lambda);

tensor *afn_compute_retention_loss(scope *s, const struct loss_inputs *inputs,
                                   const model_config *parent);

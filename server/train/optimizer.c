#include "train/optimizer.h"

#include <math.h>

static const double MAX_GRADIENT_NORM = 10;
enum { EPOCHS_PER_DROP = 30 };

enum slot { FIRST_MOMENT, SECOND_MOMENT, AVERAGE, SLOT_COUNT };

static const char *const slot_prefixes[SLOT_COUNT] = {"first/", "second/", "average/"};

struct optimizer {
    network *net;
    const struct optimizer_config *config;
    scope *owner;
    tensor **slots[SLOT_COUNT]; /* each by parameter index, NULL where it is not needed */
};

static tensor *create_slot_tensor(optimizer *o, enum slot slot, const struct parameter *parameter,
                                  const weights *saved)
{
    bool needed = slot == AVERAGE ? o->config->averages_weights
                                  : parameter->trainable && !network_is_frozen(o->net, parameter);
    if (!needed || (slot == SECOND_MOMENT && o->config->kind == OPTIMIZER_SGD))
        return NULL;
    tensor *value = o->net->parameters[parameter->index];
    if (saved)
        return tensor_load(o->owner, parameter, slot_prefixes[slot], saved, false);
    return slot == AVERAGE ? t_parameter(o->owner, value, false) : t_zeros_like(o->owner, value);
}

optimizer *optimizer_new(network *net, const struct optimizer_config *config, const weights *saved,
                         GError **error)
{
    const GPtrArray *parameters = net->graph->parameters;
    g_autoptr(optimizer) o = g_new(optimizer, 1);
    *o = (optimizer){
        .net = net, .config = config, .owner = device_open_scope((struct scope_options){0})};
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        o->slots[slot] = g_new(tensor *, parameters->len);
        for (guint i = 0; i < parameters->len; i++)
            o->slots[slot][i] = create_slot_tensor(o, slot, parameters->pdata[i], saved);
    }
    return scope_check(o->owner, error) ? g_steal_pointer(&o) : NULL;
}

void optimizer_free(optimizer *o)
{
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        g_free((void *)o->slots[slot]);
    scope_close(o->owner);
    g_free(o);
}

double optimizer_get_learning_rate(const struct optimizer_config *config, double progress,
                                   int epoch)
{
    double final_factor = config->final_rate_factor;
    int drop_count = (epoch - 1) / EPOCHS_PER_DROP;
    double factor = config->schedule == SCHEDULE_STEP
                        ? pow(0.1, drop_count)
                        : final_factor + (1 - final_factor) * (1 + cos(G_PI * progress)) / 2;
    if (progress < config->warmup_fraction)
        factor *= 0.1 + 0.9 * progress / config->warmup_fraction;
    return config->learning_rate * factor;
}

static tensor *const *get_tensors(const GPtrArray *array)
{
    return (tensor *const *)array->pdata;
}

/* Updates the parameters that share a learning rate and a weight decay, in one fused call. */
static void update_group(scope *s, optimizer *o, tensor *const *all_gradients, bool in_backbone,
                         bool decays, gint64 step, double learning_rate)
{
    const GPtrArray *parameters = o->net->graph->parameters;
    g_autoptr(GPtrArray) values = g_ptr_array_new(), gradients = g_ptr_array_new();
    g_autoptr(GPtrArray) first = g_ptr_array_new(), second = g_ptr_array_new();
    for (guint i = 0; i < parameters->len; i++) {
        const struct parameter *parameter = parameters->pdata[i];
        if (!all_gradients[i] || (parameter->stage > 0) != in_backbone ||
            (parameter->shape.rank > 1) != decays)
            continue;
        g_ptr_array_add(values, o->net->parameters[i]);
        g_ptr_array_add(gradients, all_gradients[i]);
        g_ptr_array_add(first, o->slots[FIRST_MOMENT][i]);
        g_ptr_array_add(second, o->slots[SECOND_MOMENT][i]);
    }
    if (!values->len)
        return;
    double momentum = o->config->momentum;
    double decay = decays ? o->config->weight_decay : 0;
    if (in_backbone)
        learning_rate *= o->config->backbone_rate_factor;
    if (o->config->kind == OPTIMIZER_SGD)
        t_fused_sgd(s, get_tensors(values), get_tensors(gradients), get_tensors(first),
                    (int)values->len, (struct sgd_step){learning_rate, momentum, decay});
    else
        t_fused_adamw(s, get_tensors(values), get_tensors(gradients), get_tensors(first),
                      get_tensors(second), (int)values->len,
                      (struct adam_step){learning_rate, momentum, 0.999, 1e-8, decay, step});
}

/* The average spans about the last tenth of the steps so far. */
static void update_average(scope *s, optimizer *o, gint64 step)
{
    const GPtrArray *parameters = o->net->graph->parameters;
    g_autoptr(GPtrArray) averages = g_ptr_array_new(), values = g_ptr_array_new();
    for (guint i = 0; i < parameters->len; i++) {
        if (o->slots[AVERAGE][i] && !network_is_frozen(o->net, parameters->pdata[i])) {
            g_ptr_array_add(averages, o->slots[AVERAGE][i]);
            g_ptr_array_add(values, o->net->parameters[i]);
        }
    }
    if (values->len)
        t_foreach_lerp(s, get_tensors(averages), get_tensors(values), (int)values->len,
                       MAX(9 / (9 + (double)step), 1e-4));
}

float optimizer_step(scope *s, optimizer *o, gint64 step, double learning_rate)
{
    guint count = o->net->graph->parameters->len;
    g_autofree tensor **gradients = g_new(tensor *, count); /* by parameter index */
    g_autoptr(GPtrArray) present = g_ptr_array_new();
    for (guint i = 0; i < count; i++) {
        gradients[i] = t_take_gradient(s, o->net->parameters[i]);
        if (gradients[i])
            g_ptr_array_add(present, gradients[i]);
    }
    if (!present->len)
        return 0;
    tensor *norm = t_clip_grad_norm(s, get_tensors(present), (int)present->len, MAX_GRADIENT_NORM);
    for (int group = 0; group < 4; group++)
        update_group(s, o, gradients, group & 1, group & 2, step, learning_rate);
    update_average(s, o, step);
    return t_item(s, norm);
}

weights *optimizer_get_weights(const optimizer *o, GError **error)
{
    g_autoptr(scope) s = device_open_scope((struct scope_options){0});
    g_autoptr(weights) set = weights_new();
    bool averaged = o->config->averages_weights;
    tensors_save(s, o->net->graph, averaged ? o->slots[AVERAGE] : o->net->parameters, "", set);
    return scope_check(s, error) ? g_steal_pointer(&set) : NULL;
}

bool optimizer_save(const optimizer *o, weights *set, GError **error)
{
    g_autoptr(scope) s = device_open_scope((struct scope_options){0});
    tensors_save(s, o->net->graph, o->net->parameters, "", set);
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++)
        tensors_save(s, o->net->graph, o->slots[slot], slot_prefixes[slot], set);
    return scope_check(s, error);
}

#include "models/architecture.h"
#include "store/shared.h"

#define MODEL_JSON                                                                                 \
    "json_set(card, '$.name', name, '$.version', version, '$.job_id', job_id,"                     \
    " '$.promoted', json(iif(promoted, 'true', 'false')), '$.created_at', created_at)"

#define MATCHES_REF(ref) "(ref = " ref " OR (name = " ref " AND promoted))"

static gint64 find_model(db *d, const char *ref)
{
    gint64 id = db_integer(d, "SELECT id FROM models WHERE " MATCHES_REF("?1"), WITH(TEXT(ref)));
    db_require(d, id, ERROR_NOT_FOUND, "there is no model '%s'; GET /v1/models lists them", ref);
    return id;
}

static json_t *describe_model(db *d, const char *ref)
{
    gint64 id = find_model(d, ref);
    return db_json(d, "SELECT " MODEL_JSON " FROM models WHERE id = ?", WITH(INTEGER(id)));
}

void model_address_clear(model_address *address)
{
    g_clear_pointer(&address->ref, g_free);
    g_clear_pointer(&address->hash, g_free);
}

bool store_find_model(struct store *store, const char *ref, const char *task,
                      model_address *address, GError **error)
{
    g_autoptr(db) d = db_read(store);
    g_autofree char *resolved_ref =
        ref ? g_strdup(ref)
            : db_text(d, "SELECT model FROM defaults WHERE task = ?", WITH(TEXT(task)));
    gint64 id = find_model(d, resolved_ref);
    address->ref = db_text(d, "SELECT ref FROM models WHERE id = ?", WITH(INTEGER(id)));
    address->hash = db_text(d, "SELECT hash FROM models WHERE id = ?", WITH(INTEGER(id)));
    return db_commit(d, error);
}

json_t *store_get_model(struct store *store, const char *ref, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(d, describe_model(d, ref), error);
}

record_list *store_list_models(struct store *store, struct page page, GError **error)
{
    g_autoptr(db) d = db_read(store);
    record_list *list =
        db_page(d, PAGED("SELECT " MODEL_JSON ", id FROM models WHERE true", "id"), NULL, page);
    return db_commit_list(d, list, error);
}

/* Promotion must never turn a classifier into a detector. A pending job holds its name too. */
void reject_architecture_mismatch(db *d, const char *name, const char *architecture)
{
    g_autofree char *other =
        db_text(d,
                "SELECT * FROM (SELECT card ->> 'architecture' AS kind FROM models WHERE name = ?1"
                " UNION ALL SELECT settings ->> 'architecture' FROM jobs"
                " WHERE state IN ('queued', 'running') AND settings ->> 'model' = ?1)"
                " WHERE kind != ?2",
                WITH(TEXT(name), TEXT(architecture)));
    db_require(d, !other, ERROR_CONFLICT, "the name '%s' is an %s model's; give this %s another",
               name, other, architecture);
}

char *model_insert(db *d, const char *name, const char *hash, GBytes *file, const json_t *card,
                   gint64 job_id)
{
    reject_architecture_mismatch(d, name, json_get_string(card, "architecture"));
    file_put(d, hash, file);
    gint64 version = allocate_version(d, "model", name);
    return db_text(d,
                   "INSERT INTO models (name, version, hash, card, job_id, promoted)"
                   " VALUES (?1, ?2, ?3, ?4, nullif(?5, 0),"
                   " NOT EXISTS (SELECT 1 FROM models WHERE name = ?1)) RETURNING ref",
                   WITH(TEXT(name), INTEGER(version), TEXT(hash), JSON(card), INTEGER(job_id)));
}

json_t *store_add_model(struct store *store, const char *name, GBytes *file, const json_t *card,
                        GError **error)
{
    g_autofree char *hash = sha256_hex(file);
    g_autoptr(db) d = db_write(store);
    g_autofree char *ref = model_insert(d, name, hash, file, card, 0);
    return db_commit_json(d, describe_model(d, ref), error);
}

/* The default detector is given single images. */
static void reject_camera_model(db *d, const char *ref)
{
    json_auto_t *card = describe_model(d, ref);
    db_require(d, !model_card_reads_background(card), ERROR_INVALID_ARGUMENT,
               "'%s' is a camera model, so it can be the default for 'camera' but not for 'detect'",
               ref);
}

json_t *store_promote_model(struct store *store, const char *name, gint64 version, GError **error)
{
    g_autofree char *ref = g_strdup_printf("%s:%" G_GINT64_FORMAT, name, version);
    g_autoptr(db) d = db_write(store);
    db_run(d, "UPDATE models SET promoted = 0 WHERE name = ?", WITH(TEXT(name)));
    db_run(d, "UPDATE models SET promoted = 1 WHERE ref = ?", WITH(TEXT(ref)));
    if (db_integer(d,
                   "SELECT 1 FROM cameras WHERE settings ->> 'model' = ?1"
                   " UNION SELECT 1 FROM defaults WHERE task != 'classify' AND model = ?1",
                   WITH(TEXT(name))))
        require_detector(d, ref);
    if (db_integer(d, "SELECT 1 FROM defaults WHERE task = 'detect' AND model = ?",
                   WITH(TEXT(name))))
        reject_camera_model(d, ref);
    return db_commit_json(d, describe_model(d, ref), error);
}

bool store_delete_model(struct store *store, const char *ref, GError **error)
{
    g_autoptr(db) d = db_write(store);
    find_model(d, ref);
    reject_if_used_by_job(d, "model", ref);
    g_autofree char *task = db_text(
        d, "SELECT task FROM defaults, models WHERE ?1 IN (name, ref) AND " MATCHES_REF("model"),
        WITH(TEXT(ref)));
    db_require(d, !task, ERROR_CONFLICT,
               "'%s' is the default; first PUT another to /v1/defaults/%s", ref, task);
    db_require(d,
               !db_integer(d,
                           "SELECT 1 FROM models AS target JOIN models AS other USING (name)"
                           " WHERE target.ref = ? AND target.promoted AND NOT other.promoted",
                           WITH(TEXT(ref))),
               ERROR_CONFLICT, "'%s' is the promoted version; first promote another", ref);

    g_autofree char *camera = db_text(
        d,
        "SELECT cameras.name FROM cameras, models WHERE ?1 IN (models.name, ref)"
        " AND (ref = settings ->> 'model' OR (models.name = settings ->> 'model' AND promoted))",
        WITH(TEXT(ref)));
    db_require(d, !camera, ERROR_CONFLICT, "camera '%s' uses '%s'; first give it another model",
               camera, ref);

    files_release(
        d, db_json_rows(d, "DELETE FROM models WHERE ?1 IN (name, ref) RETURNING json_quote(hash)",
                        WITH(TEXT(ref))));
    return db_commit(d, error);
}

json_t *store_get_defaults(struct store *store, GError **error)
{
    g_autoptr(db) d = db_read(store);
    return db_commit_json(
        d, db_json(d, "SELECT json_group_object(task, model) FROM defaults", NULL), error);
}

void require_detector(db *d, const char *ref)
{
    json_auto_t *card = describe_model(d, ref);
    db_require(d, model_card_has_task(card, TASK_DETECT), ERROR_INVALID_ARGUMENT,
               "to detect, the model must be an ffdet, and '%s' is not", ref);
    db_require(
        d,
        !db_integer(d, "SELECT 'detection' NOT IN (SELECT value FROM json_each(?1)) AND ?1 NOTNULL",
                    WITH(JSON(json_object_get(card, "tasks")))),
        ERROR_INVALID_ARGUMENT, "'%s' was trained without the detection task, so it finds no boxes",
        ref);
}

bool store_set_default(struct store *store, const char *task, const char *ref, GError **error)
{
    g_autoptr(db) d = db_write(store);
    json_auto_t *card = describe_model(d, ref);
    if (g_str_equal(task, "detect"))
        reject_camera_model(d, ref);
    if (!g_str_equal(task, "classify"))
        require_detector(d, ref);
    else
        db_require(d, model_card_has_task(card, TASK_CLASSIFY), ERROR_INVALID_ARGUMENT,
                   "to classify, the model must be an afn, and '%s' is not", ref);
    db_run(d, "UPDATE defaults SET model = ? WHERE task = ?", WITH(TEXT(ref), TEXT(task)));
    return db_commit(d, error);
}

bool store_has_starter(struct store *store, const char *name, const char *fingerprint)
{
    g_autoptr(db) d = db_read(store);
    return db_integer(d, "SELECT 1 FROM starters WHERE name = ? AND fingerprint = ?",
                      WITH(TEXT(name), TEXT(fingerprint)));
}

bool store_add_starter(struct store *store, const char *name, const char *fingerprint, GBytes *file,
                       const json_t *card, GError **error)
{
    g_autofree char *hash = sha256_hex(file);
    g_autoptr(db) d = db_write(store);
    g_free(model_insert(d, name, hash, file, card, 0));
    db_run(d, "INSERT INTO starters VALUES (?, ?)", WITH(TEXT(name), TEXT(fingerprint)));
    return db_commit(d, error);
}

static char *get_backbone_hash(db *d, const char *name)
{
    return db_text(d, "SELECT hash FROM backbones WHERE name = ?", WITH(TEXT(name)));
}

GBytes *store_read_backbone(struct store *store, const char *name, GError **error)
{
    g_autoptr(db) d = db_read(store);
    g_autofree char *hash = get_backbone_hash(d, name);
    db_require(d, hash, ERROR_NOT_FOUND, "the weights of %s are not stored", name);
    return db_commit(d, error) ? store_read_file(store, hash, error) : NULL;
}

bool store_put_backbone(struct store *store, const char *name, GBytes *file, GError **error)
{
    g_autofree char *hash = sha256_hex(file);
    g_autoptr(db) d = db_write(store);
    g_autofree char *replaced = get_backbone_hash(d, name);
    file_put(d, hash, file);
    db_run(d, "REPLACE INTO backbones VALUES (?, ?)", WITH(TEXT(name), TEXT(hash)));
    file_release(d, replaced);
    return db_commit(d, error);
}

/*
 * The two kinds of input. Each function answers frame requests from channel.h until the input ends,
 * the channel closes or an error occurs. Main thread only.
 */
#pragma once

#include "decoder/channel.h"

bool serve_file(const struct open_request *request, GError **error);
bool serve_stream(const struct open_request *request, GError **error);

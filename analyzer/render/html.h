/* What the page needs beyond the JSON report. Only the page's own script reads these. */
#ifndef VT_HTML_H
#define VT_HTML_H

#include "analyzer/render/json_values.h"

json_t *html_timeline(const struct report *report);
json_t *html_holders(const struct report *report);

#endif

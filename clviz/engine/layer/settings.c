// What clviz asks of the layer, through the environment.
#include "layer.h"

#include <stdlib.h>
#include <string.h>

Settings settings;

// A copy, because the program may change its environment.
static const char *text_of(const char *name)
{
    const char *value = getenv(name);
    const char *copy = value ? strdup(value) : NULL;
    return copy ? copy : "";
}

static uint64_t number_of(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : 0;
}

bool read_settings(void)
{
    settings = (Settings){
        .folder = text_of("CLVIZ_CAPTURE_FOLDER"),
        .times = number_of("CLVIZ_CAPTURE_TIMES"),
        .check = number_of("CLVIZ_CAPTURE_CHECK"),
        .watch = text_of("CLVIZ_CAPTURE_WATCH"),
        .keep = text_of("CLVIZ_CAPTURE_KEEP"),
        .most_calls = number_of("CLVIZ_CAPTURE_MOST_CALLS"),
        .trace_bytes = number_of("CLVIZ_CAPTURE_TRACE_BYTES"),
        .keep_bytes = number_of("CLVIZ_CAPTURE_KEEP_BYTES"),
    };
    if (settings.check)
        prepare_sites();
    return *settings.folder;
}

int place_in_list(const char *list, const char *entry)
{
    size_t wanted = strlen(entry);
    for (int place = 1; *list; place++) {
        size_t length = strcspn(list, ",");
        if (length == wanted && strncmp(list, entry, length) == 0)
            return place;
        list += length;
        if (*list == ',')
            list++;
    }
    return 0;
}

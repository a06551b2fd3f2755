// Writes a flame graph picture. It is whole without its script, which adds zooming and searching.
#include "collapse/analysis/comparison.h"
#include "collapse/analysis/name_tree.h"
#include "collapse/base/short_name.h"
#include "collapse/base/text.h"
#include "collapse/viewer/before_after.h"
#include "collapse/viewer/flame_tree.h"
#include "collapse/viewer/viewer.h"

#include <math.h>
#include <string.h>

enum {
    PICTURE_WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = PICTURE_WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    TITLE_HEIGHT = 34,
    CAPTION_HEIGHT = 26,
};

static const double CHARACTER_WIDTH = 6.65; // of a monospace font at 11px
// Not a round number, or rounding would decide whether a name fits, and the script might differ.
static const double LABEL_PADDING = 6.999;
static const double MIN_BOX_WIDTH = 0.1;

struct colour {
    double red, green, blue;
};

// Orange, crimson and blue stay apart under every common kind of colour blindness.
static const struct colour WARM = {246, 160, 77}, YELLOW = {250, 204, 102}, COOL = {134, 184, 232},
                           PALE = {184, 216, 242}, GREY = {221, 223, 227}, GROWN = {240, 112, 74},
                           SHRUNK = {84, 156, 226}, CRIMSON = {238, 85, 119},
                           ROSE = {243, 109, 138};

// A language's own frames have a neighbour of each.
static const struct colour LEAF = {108, 192, 74}, LIME = {155, 212, 90}, TEAL = {143, 220, 210},
                           MIST = {181, 233, 224}, PLUM = {201, 95, 181}, ORCHID = {217, 124, 196};

static const unsigned char style_and_script[] = {
#include "viewer_picture.inc"
    0};

struct picture {
    const struct profile *profile;
    flame_tree tree;
    bool compares;
    bool omits_boxes;
    FILE *out;
};

static void put_text(FILE *out, const char *text, size_t room)
{
    CLEANUP(free_ptr) char *fitted = short_text(text, room, "…");
    for (const char *at = fitted; *at; at++) {
        if (*at == '<' || *at == '>' || *at == '&')
            fputs(*at == '<' ? "&lt;" : *at == '>' ? "&gt;" : "&amp;", out);
        else
            putc(*at, out);
    }
}

static void put_weight(const struct picture *picture, weight_t weight)
{
    const struct profile *profile = picture->profile;
    fprintf(picture->out, weight == floorl(weight) ? "%.0Lf " : "%.6Lg ", weight);
    bool one_sample = weight == 1 && profile_counts_samples(profile);
    put_text(picture->out, one_sample ? "sample" : profile_text(profile, profile->info.unit), 40);
}

static struct colour mix(struct colour from, struct colour to, double part)
{
    return (struct colour){from.red + (to.red - from.red) * part,
                           from.green + (to.green - from.green) * part,
                           from.blue + (to.blue - from.blue) * part};
}

static void put_fill(FILE *out, struct colour colour)
{
    fprintf(out, " fill=\"#%02lx%02lx%02lx\"", lround(colour.red), lround(colour.green),
            lround(colour.blue));
}

static double share(const struct picture *picture, const struct flame_node *node, int side)
{
    weight_t whole = picture->tree.data[0].total[side];
    return whole > 0 ? (double)(node->total[side] / whole) : 0;
}

static const char *node_name(const struct picture *picture, const struct flame_node *node)
{
    const struct profile *profile = picture->profile;
    if (!node->frame)
        return node->depth ? FRAME_NAME_NO_STACK : "all";
    return profile_text(profile, profile->frames.data[node->frame].name);
}

static bool is_noise(const struct picture *picture, const struct flame_node *node)
{
    const weight_t *whole = picture->tree.data[0].total;
    bool knows_error = profile_counts_samples(picture->profile) && whole[0] && whole[1];
    return change_between(node->total[0], node->total[1], whole[0], whole[1], knows_error)
        .within_error;
}

static struct colour node_colour(const struct picture *picture, const struct flame_node *node)
{
    if (picture->compares) {
        double before = share(picture, node, SIDE_BEFORE), after = share(picture, node, SIDE_AFTER);
        if (before == after || is_noise(picture, node))
            return GREY;
        return mix(GREY, after > before ? GROWN : SHRUNK,
                   sqrt(fabs(after - before) / fmax(after, before)));
    }
    if (!node->frame || picture->profile->frames.data[node->frame].kind == FRAME_LABEL)
        return GREY;
    // The shade follows the name, so that a function looks the same in every picture.
    const char *name = node_name(picture, node);
    double shade = (double)(hash_bytes(name, strlen(name)) % 256) / 255;
    bool is_language = picture->profile->frames.data[node->frame].is_language;
    weight_t working = node->running - node->queued, waiting = node->total[0] - node->running;
    if (picture->profile->info.has_states && waiting > working && waiting >= node->queued)
        return is_language ? mix(TEAL, MIST, shade) : mix(COOL, PALE, shade);
    if (node->queued > working)
        return is_language ? mix(PLUM, ORCHID, shade) : mix(CRIMSON, ROSE, shade);
    return is_language ? mix(LEAF, LIME, shade) : mix(WARM, YELLOW, shade);
}

static void put_tooltip(const struct picture *picture, const struct flame_node *node, int side)
{
    const struct profile *profile = picture->profile;
    FILE *out = picture->out;
    fputs("<title>", out);
    put_text(out, node_name(picture, node), SIZE_MAX);
    fputs(" (", out);
    put_weight(picture, node->total[side]);
    fprintf(out, ", %.2f%%)", 100 * share(picture, node, side));
    if (picture->compares)
        fprintf(out, "\n%.2f%% before, %.2f%% after%s", 100 * share(picture, node, SIDE_BEFORE),
                100 * share(picture, node, SIDE_AFTER),
                is_noise(picture, node) ? ": within sampling error" : "");
    else if (profile->info.has_states)
        fprintf(out, "\n%.0Lf%% running", 100 * node->running / node->total[side]);
    if (!picture->compares && node->cpu)
        fprintf(out, "\n%.0Lf%% on a CPU", 100 * node->cpu / node->total[side]);
    if (!picture->compares && node->queued)
        fprintf(out, "\n%.0Lf%% queued for a CPU", 100 * node->queued / node->total[side]);
    const string_id places[] = {node->module, profile->frames.data[node->frame].file};
    for (size_t i = 0; !node->has_namesakes && i < ARRAY_LEN(places); i++) {
        fputs(places[i] ? "\n" : "", out);
        put_text(out, profile_text(profile, places[i]), SIZE_MAX);
    }
    fputs("</title>", out);
}

static void put_box(const struct picture *picture, const struct flame_box *box, int side, long top)
{
    FILE *out = picture->out;
    double left = MARGIN + box->left * GRAPH_WIDTH, width = box->width * GRAPH_WIDTH;
    fprintf(out, "<g data-box=\"%d %u %.9g %.9g %zu\">", side, box->node->depth, box->left,
            box->width, text_characters(node_name(picture, box->node)));
    put_tooltip(picture, box->node, side);
    fprintf(out, "<rect x=\"%.2f\" y=\"%ld\" width=\"%.2f\" height=\"%d\" rx=\"2\"", left, top,
            width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
    put_fill(out, node_colour(picture, box->node));
    fputs("/>", out);
    double room = (width - LABEL_PADDING) / CHARACTER_WIDTH;
    if (room >= 3) {
        fprintf(out, "<text x=\"%.1f\" y=\"%ld\">", left + 3, top + 12);
        CLEANUP(free_ptr)
        char *label = short_name(node_name(picture, box->node), (size_t)room, "…");
        put_text(out, label, SIZE_MAX);
        fputs("</text>", out);
    }
    fputs("</g>\n", out);
}

static long graph_height(const flame_boxes *boxes)
{
    return CAPTION_HEIGHT + (boxes->len ? vec_last(boxes)->node->depth + 1L : 0) * ROW_HEIGHT +
           MARGIN;
}

static void put_graph(const struct picture *picture, const flame_boxes *boxes, int side, long top)
{
    const struct profile_info *info = &picture->profile->info;
    FILE *out = picture->out;
    fprintf(out, "<text class=\"note\" x=\"%d\" y=\"%ld\">", MARGIN, top + 12);
    if (picture->compares)
        fputs(side == SIDE_AFTER ? "After: " : "Before: ", out);
    put_weight(picture, picture->tree.data[0].total[side]);
    if (info->duration_ns > 0)
        fprintf(out, " in %.4g s", (double)info->duration_ns / 1e9);
    fputs("</text>\n", out);
    long bottom = top + graph_height(boxes) - MARGIN;
    vec_each(box, boxes)
        put_box(picture, box, side, bottom - (box->node->depth + 1L) * ROW_HEIGHT);
}

static void put_key(FILE *out, int left, struct colour colour, const char *meaning)
{
    fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"11\" height=\"11\" rx=\"2\"", left,
            TITLE_HEIGHT + 2);
    put_fill(out, colour);
    fprintf(out, "/><text class=\"note\" x=\"%d\" y=\"%d\">%s</text>\n", left + 16,
            TITLE_HEIGHT + 12, meaning);
}

static void put_language_key(const struct picture *picture)
{
    bool has_language = false;
    vec_each(frame, &picture->profile->frames)
        has_language |= frame->is_language;
    if (!has_language || picture->compares)
        return;
    if (picture->profile->info.has_states)
        put_key(picture->out, PICTURE_WIDTH - 682, TEAL, "");
    if (picture->profile->info.has_parts)
        put_key(picture->out, PICTURE_WIDTH - 694, PLUM, "");
    put_key(picture->out, PICTURE_WIDTH - 670, LEAF, "language's own frames");
}

static void put_head(const struct picture *picture, long height)
{
    const struct profile *profile = picture->profile;
    FILE *out = picture->out;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%ld\" "
            "viewBox=\"0 0 %d %ld\" font-family=\"ui-monospace,Menlo,Consolas,monospace\" "
            "font-size=\"11\" fill=\"#1b1e23\" data-layout=\"%d %d %g %g %d\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
            "<text x=\"%d\" y=\"24\" font-size=\"15\" font-weight=\"bold\">",
            PICTURE_WIDTH, height, PICTURE_WIDTH, height, MARGIN, GRAPH_WIDTH, CHARACTER_WIDTH,
            LABEL_PADDING, picture->omits_boxes, MARGIN);
    const char *command = profile_title(profile);
    put_text(out, *command ? command : "Flame graph", GRAPH_WIDTH / 9 - 1);
    fputs("</text>\n", out);
    put_language_key(picture);
    if (picture->compares) {
        put_key(out, PICTURE_WIDTH - 420, GROWN, "share grew");
        put_key(out, PICTURE_WIDTH - 300, SHRUNK, "share shrank");
        put_key(out, PICTURE_WIDTH - 160, GREY, "no clear change");
    } else if (profile->info.has_parts) {
        const struct flame_node *all = &picture->tree.data[0];
        put_key(out, PICTURE_WIDTH - 460, WARM, all->cpu ? "mostly on a CPU" : "mostly running");
        put_key(out, PICTURE_WIDTH - 300, CRIMSON, "mostly queued");
        put_key(out, PICTURE_WIDTH - 140, COOL, "mostly waiting");
    } else if (profile->info.has_states) {
        put_key(out, PICTURE_WIDTH - 280, WARM, "mostly running");
        put_key(out, PICTURE_WIDTH - 140, COOL, "mostly waiting");
    }
}

// A comparison gets a graph for each side, since neither has the stacks that only the other has.
static void write_picture(const struct profile *profile, bool compares, FILE *out)
{
    struct picture picture = {.profile = profile, .compares = compares, .out = out};
    flame_tree_init(&picture.tree, profile, compares);
    flame_boxes boxes[2] = {0};
    int first_side = compares ? SIDE_AFTER : 0;
    long height = TITLE_HEIGHT;
    for (int side = first_side; side >= 0; side--) {
        picture.omits_boxes |= !flame_tree_lay_out(&picture.tree, profile, side,
                                                   MIN_BOX_WIDTH / GRAPH_WIDTH, &boxes[side]);
        height += graph_height(&boxes[side]);
    }
    put_head(&picture, height);
    long top = TITLE_HEIGHT;
    for (int side = first_side; side >= 0; side--) {
        put_graph(&picture, &boxes[side], side, top);
        top += graph_height(&boxes[side]);
        vec_deinit(&boxes[side]);
    }
    fprintf(out, "%s</svg>\n", style_and_script);
    vec_deinit(&picture.tree);
}

struct error *svg_write(const struct profile *profile, FILE *out, struct notes *notes)
{
    (void)notes;
    write_picture(profile, false, out);
    return NULL;
}

struct error *svg_write_diff(const struct profile *before, const struct profile *after, FILE *out,
                             struct notes *notes)
{
    (void)notes;
    CLEANUP(profile_destroy_at_exit) struct profile *both = before_after_join(before, after);
    write_picture(both, true, out);
    return NULL;
}

#include "pmp/top/sheet.h"

void section_truncate(struct section *section, size_t count)
{
    for (; section->rows.len > count; section->rows.len--) {
        struct row *row = vec_last(&section->rows);
        free(row->cells);
        free(row->name);
        text_deinit(&row->remark);
    }
}

void sheet_deinit(struct sheet *sheet)
{
    for (size_t i = 0; i < ARRAY_LEN(sheet->sections); i++) {
        section_truncate(&sheet->sections[i], 0);
        vec_deinit(&sheet->sections[i].rows);
        text_deinit(&sheet->sections[i].title);
    }
    *sheet = (struct sheet){0};
}

void sheet_print(const struct sheet *sheet, struct text *out)
{
    for (size_t i = 0; i < ARRAY_LEN(sheet->sections) && sheet->sections[i].heading; i++) {
        const struct section *section = &sheet->sections[i];
        text_printf(out, "%s\n", text_str(&section->title));
        if (section->rows.len)
            text_printf(out, "%s%s\n", section->heading, section->name_heading);
        vec_each(row, &section->rows) {
            text_printf(out, "%s%s", row->cells, row->name);
            if (row->remark.len)
                text_printf(out, "  (%s)", row->remark.data);
            if (section->parts_heading)
                text_printf(out, "  %.2f cpu, %.2f queued", row->cpu, row->queued);
            text_printf(out, "\n");
        }
    }
}

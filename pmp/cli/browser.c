#include "pmp/cli/browser.h"

#include "pmp/cli/print.h"

void browser_open(const char *path)
{
    print_message("wrote %s; open it in a browser", path);
}

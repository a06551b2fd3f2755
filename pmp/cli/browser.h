// Shows a saved page to the user.
#pragma once

// Opens the file in the user's browser, or prints where it is. Never starts a browser as root
// under sudo, and does not wait for the browser to close.
void browser_open(const char *path);

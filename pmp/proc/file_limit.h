#pragma once

// Lets pmp open as many files as it may, and returns how many that is.
long file_limit_raise(void);

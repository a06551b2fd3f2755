// Tells the user of a thread whose samples are likely to be unfair.
#pragma once

#include "pmp/sample/thread.h"

// Adds a note if its running share is not the kernel's, and one if stops cannot sample it fairly;
// each only for the first such thread.
void share_warnings_tell(struct sampled_thread *thread);

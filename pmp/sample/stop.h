// The usual way to read a running thread: stop it alone with ptrace, for some microseconds.
#pragma once

#include "pmp/sample/running.h"

struct running_reader *stop_reader_create(struct running_client client);

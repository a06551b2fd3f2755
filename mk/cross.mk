# `make ARCH=arm64` on another CPU builds against Debian's libraries, which it unpacks into .tools.
# This file comes before the rest.

export ARM64_RELEASE ?= bookworm
OWN_ARCH := $(patsubst aarch64,arm64,$(patsubst x86_64,amd64,$(shell uname -m)))
# Other projects' builds set it in the environment.
ifneq ($(origin ARCH),command line)
ARCH :=
endif
# For a sub-make, which would otherwise share a BUILD from the command line. It names its own release.
FOR_ARM64 = ARCH=arm64 BUILD='$(BUILD)/arm64-$$(ARM64_RELEASE)'

ifeq ($(filter-out $(OWN_ARCH),$(ARCH)),)
else ifeq ($(ARCH),arm64)
export SYSROOT := $(abspath .tools/arm64-$(ARM64_RELEASE))
export TOOL_PREFIX := aarch64-linux-gnu-
CROSS_TOOLS := cross-tools
CPU := aarch64
BUILD ?= build/arm64-$(ARM64_RELEASE)
PACKAGES ?= build/packages
# The compiler would prefer a libc of its own, if one is installed.
CC := $(TOOL_PREFIX)gcc --sysroot=$(SYSROOT) -B$(SYSROOT)/usr/lib/aarch64-linux-gnu \
	-isystem $(SYSROOT)/usr/include/aarch64-linux-gnu -isystem $(SYSROOT)/usr/include \
	-Wl,-rpath-link,$(SYSROOT)/usr/lib/aarch64-linux-gnu
CLANG_TARGET := --target=aarch64-linux-gnu --sysroot=$(SYSROOT)
AR := $(TOOL_PREFIX)ar
export PKG_CONFIG_LIBDIR := $(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig
export PKG_CONFIG_SYSROOT_DIR := $(SYSROOT)
.DEFAULT_GOAL := all

.PHONY: cross-tools
cross-tools:
	@scripts/install-deps arm64-build
else
$(error ARCH must be arm64 or this machine's $(OWN_ARCH), not $(ARCH))
endif

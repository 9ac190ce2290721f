#ifndef VT_NATIVE_FRAME_H
#define VT_NATIVE_FRAME_H

#include "shim/stack/frame.h"

/* Names a return address from what the loader knows. False for the shim's own frames. */
bool vt_native_frame_describe(const void *address, struct vt_frame_text *text);

#endif

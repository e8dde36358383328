#include "picture/module/module.h"

const struct picture_module walktop_picture_module = {WALKTOP_VERSION, png_write, svg_write};

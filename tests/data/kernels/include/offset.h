#pragma once
#include "offset.h"
constant int OFFSET = 5;

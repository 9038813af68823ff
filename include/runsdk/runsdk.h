#pragma once

// The whole API but json.h. Start reading at runtime.h.

#include "runsdk/audit.h"
#include "runsdk/authority.h"
#include "runsdk/call.h"
#include "runsdk/convert.h"
#include "runsdk/errors.h"
#include "runsdk/files.h"
#include "runsdk/function.h"
#include "runsdk/limits.h"
#include "runsdk/options.h"
#include "runsdk/outcome.h"
#include "runsdk/plan.h"
#include "runsdk/policy.h"
#include "runsdk/reflect.h"
#include "runsdk/request.h"
#include "runsdk/rule.h"
#include "runsdk/runtime.h"
#include "runsdk/script.h"
#include "runsdk/text.h"
#include "runsdk/value.h"

#pragma once

#include <gtest/gtest.h>

#include <ixinfer.h>
#include <ixinfer_ext.h>

#define ASSERT_SUCCESS(call) \
  ASSERT_EQ(call, CUINFER_STATUS_SUCCESS) << cuinferExtGetLastErrorMessage()

// `status` is without its prefix, and `words` are part of the error message.
#define EXPECT_REFUSED(call, status, words) \
  EXPECT_EQ(call, CUINFER_STATUS_##status); \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, words, cuinferExtGetLastErrorMessage())

// A value outside the enumerators, as a caller in C can pass.
template <class Enum>
Enum unlisted(int value) {
  return static_cast<Enum>(value);
}

#include "unit.h"

#include <stdio.h>

#include "ranges/label.h"

static const struct surroundings outside;

static void refuse(void *context, const char *message)
{
    fail_msg("%s", message);
}

/* `name` is a call's range name, or a kernel's. The label is valid until the next call. */
static const struct label *label_of(const char *rules_text, const char *name,
                                    struct surroundings around)
{
    static struct label_scratch scratch;
    static struct rules rules;
    static char copy[FORMAT_MAX_NAME];
    struct call call;

    rules_free(&rules);
    rules_parse(&rules, "rules", rules_text, strlen(rules_text), refuse, NULL);
    snprintf(copy, sizeof copy, "%s", name);
    if (!format_read_call(copy, &call)) {
        call_init(&call);
        call_set_op(&call, OP_KERNEL, DIRECTION_UNKNOWN);
        call_set_text(&call, FIELD_KERNEL, name);
    }
    call.work = call.op == OP_KERNEL ? 0 : 1000;
    return label_decide(&rules, &call, &around, &scratch);
}

static const char *layer_of(const char *rules_text, const char *name)
{
    const struct label *label = label_of(rules_text, name, outside);
    return label->layer.domain ? label->layer.name : "(none)";
}

#define GEMM "gemm bf16 m=1024 n=128 k=8 NT cublasGemmEx"
#define DGRAD "conv dgrad bf16 n=8 c=3 h=4 w=4 k=64 r=7 s=7 cudnnBackendExecute"

static void the_first_rule_whose_conditions_all_hold_wins(void **state)
{
    const char *rules = "[rule]\nop = gemm\nk = 9\nlayer = one\n"
                        "[rule]\napi = *gemm*\nk = 1-4, 8\ndtype = fp16 | BF16\nlayer = two\n"
                        "[rule]\nop = gemm\nlayer = three\n";

    assert_string_equal(layer_of(rules, GEMM), "two");
    assert_string_equal(layer_of(rules, "gemm fp32 k=8 cublasSgemm_v2"), "three");
    assert_string_equal(layer_of(rules, "gemm cublasLtMatmul"), "three");
    assert_string_equal(layer_of(rules, DGRAD), "(none)");
}

static void a_kernel_matches_with_or_without_its_arguments(void **state)
{
    const char *kernel = "reduce_kernel<sum_functor float>";

    assert_string_equal(layer_of("[rule]\nkernel = reduce_kernel\nlayer = x", kernel), "x");
    assert_string_equal(layer_of("[rule]\nkernel = *sum_functor*\nlayer = x", kernel), "x");
    assert_string_equal(layer_of("[rule]\nkernel = reduce\nlayer = x", kernel), "(none)");
    assert_string_equal(layer_of("[rule]\nkernel = *\nlayer = x", GEMM), "(none)");
}

static void an_api_matches_by_the_name_in_the_jobs_source(void **state)
{
    assert_string_equal(layer_of("[rule]\napi = cublasSgemm\nlayer = x", "gemm cublasSgemm_v2"),
                        "x");
    assert_string_equal(layer_of("[rule]\napi = cublasSgemm\nlayer = x", "gemm cublasSgemmEx"),
                        "(none)");
}

static void templates_take_any_field(void **state)
{
    assert_string_equal(layer_of("[rule]\nlayer = {op} {M}x{n} {batch} {{{dtype}}} {heads}", GEMM),
                        "gemm 1024x128 1 {bf16} ?");
}

static void a_call_of_unknown_pass_claims_none(void **state)
{
    const struct label *label = label_of("", GEMM, outside);

    assert_ptr_equal(label->call.domain, nvtx_domain("Calls"));
    assert_int_equal(label->call.category, format_category(LEVEL_CALL, PASS_UNKNOWN));
    label = label_of("[rule]\nlayer = x", GEMM, outside);
    assert_ptr_equal(label->layer.domain, nvtx_domain("Forward"));
    assert_int_equal(label->layer.category, format_category(LEVEL_LAYER, PASS_UNKNOWN));
    label = label_of("[rule]\nlayer = x\ndomain = Optimizer", GEMM, outside);
    assert_int_equal(label->call.category, format_category(LEVEL_CALL, PASS_OPTIMIZER));
}

static void a_known_gradient_follows_its_forward_rule(void **state)
{
    const struct label *label =
        label_of("[rule]\nr = 7\nlayer = stem\ndomain = Mine", DGRAD, outside);

    assert_string_equal(label->layer.name, "stem grad");
    assert_ptr_equal(label->layer.domain, nvtx_domain("Gradient"));
    assert_int_equal(label->layer.category, format_category(LEVEL_LAYER, PASS_GRADIENT));
    assert_string_equal(layer_of("[rule]\ndirection = dgrad\nlayer = upsample", DGRAD), "upsample");
}

static void an_inner_call_inherits_and_is_neither_a_layer_nor_counted_again(void **state)
{
    const char *rules = "[rule]\nop = gemm\nlayer = Dense\n[rule]\nop = gemm\ncolor = red";
    const struct label *label = label_of(rules, DGRAD, outside);

    assert_true(label->call.has_payload);
    label = label_of(rules, GEMM, label->inside);
    assert_null(label->layer.domain);
    assert_ptr_equal(label->call.domain, nvtx_domain("Gradient"));
    assert_int_equal(label->call.category, format_category(LEVEL_CALL, PASS_GRADIENT));
    assert_int_equal(label->call.color, 0xffe53935);
    assert_false(label->call.has_payload);
}

static void a_disabled_call_hides_what_is_inside_it(void **state)
{
    const char *rules = "[rule]\nop = gemm\nlayer = x\nenabled = no";
    const struct label *label = label_of(rules, GEMM, outside);

    assert_null(label->layer.domain);
    assert_null(label->call.domain);
    assert_null(label_of(rules, "sgemm", label->inside)->call.domain);
}

static void without_kernel_ranges_a_kernel_can_still_be_a_layer(void **state)
{
    const struct label *label =
        label_of("[job]\nkernel_ranges = no\n[rule]\nlayer = {kernel}", "relu", outside);

    assert_string_equal(label->layer.name, "relu");
    assert_null(label->call.domain);
}

RUN_TESTS(TEST(the_first_rule_whose_conditions_all_hold_wins),
          TEST(a_kernel_matches_with_or_without_its_arguments),
          TEST(an_api_matches_by_the_name_in_the_jobs_source), TEST(templates_take_any_field),
          TEST(a_call_of_unknown_pass_claims_none), TEST(a_known_gradient_follows_its_forward_rule),
          TEST(an_inner_call_inherits_and_is_neither_a_layer_nor_counted_again),
          TEST(a_disabled_call_hides_what_is_inside_it),
          TEST(without_kernel_ranges_a_kernel_can_still_be_a_layer))

# make fuzz [FUZZ=parser|slicer] [FUZZ_SECONDS=600]: runs libFuzzer, under ASan and UBSan
#
# Inputs collect in $(BUILD)/fuzz/, and one that fails is left there as crash-* or timeout-*.
# Once its fault is mended, it belongs in tests/fuzz/inputs/, which the tests replay.

FUZZ ?= parser slicer
FUZZ_SECONDS ?= 60
FUZZ_BYTES := 12000
FUZZED := $(BUILD)/fuzz

.PHONY: fuzz

fuzz: tests/fuzz/small.txt $(call ptx,kernels tests/kernels/ptx tests/kernels/runtime)
	@$(PACKAGES) install build test fuzz
	@$(MAKE) -s $(PARALLEL) BUILD=$(FUZZED) CC='$(CLANG)' \
		CFLAGS='-O1 -g -Wno-unknown-warning-option' \
		SANITIZE=fuzzer-no-link,address,undefined $(FUZZ:%=$(FUZZED)/fuzz-%)
	@mkdir -p $(FUZZED)/seeds $(FUZZ:%=$(FUZZED)/%)
	@awk -f tests/fuzz/seeds.awk to=$(FUZZED)/seeds most=$(FUZZ_BYTES) $^
	@cp tests/kernels/ptx/syntax.ptx tests/fuzz/inputs/* $(FUZZED)/seeds
	@for target in $(FUZZ); do \
		CMOCKA_TEST_ABORT=1 setarch -R $(FUZZED)/fuzz-$$target $(FUZZED)/$$target $(FUZZED)/seeds \
			-dict=tests/fuzz/ptx.dict -max_len=$(FUZZ_BYTES) -timeout=10 -verbosity=0 \
			-entropic_scale_per_exec_time=1 \
			-max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 -artifact_prefix=$(FUZZED)/ \
			|| exit; \
	done

$(BUILD)/fuzz-%: $(call objects,$(call sources,policy/base kernels/ptx kernels/slicer) \
		tests/fuzz/libfuzzer.c tests/fuzz/targets.c tests/kernels/ptx/texts.c)
	$(LINK) -fsanitize=fuzzer -Wl,--defsym=LLVMFuzzerTestOneInput=fuzz_$* $^ -lcmocka -lm -o $@

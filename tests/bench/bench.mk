# make bench-slicing [PART=instructions|sass|scaling|softgpu]: the slicer against its targets
# make bench-survey PTX=folder [INSPECT=--estimate]: what it makes of any folder of PTX

BENCH := $(BUILD)/bench/slicing
WITH_TOOLKIT := $(if $(NVCC),$(CUDA_HOME)/bin:)$$PATH

.PHONY: bench-slicing bench-survey

$(BENCH): $(call objects,$(call sources,tests/bench)) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

# Built with the tests, so that it keeps up with the code that it measures.
check-programs: $(if $(ONLY),,$(BENCH))

bench-slicing: $(BENCH)
	@cd $(<D) && PATH="$(WITH_TOOLKIT)" ./$(<F) $(PART)

bench-survey: $(BUILD)/bin/giveway
	@PATH="$(abspath $(<D)):$(WITH_TOOLKIT)" REPORT=$(BUILD)/survey.json \
		tests/bench/survey "$(PTX)" $(INSPECT)

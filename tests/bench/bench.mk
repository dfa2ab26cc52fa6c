# make bench-slicing [PART=instructions|sass|scaling|softgpu]: the slicer against its targets

BENCH := $(BUILD)/bench/slicing

.PHONY: bench-slicing

$(BENCH): $(call objects,$(call sources,tests/bench)) $(ARCHIVE)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

# Built with the tests, so that it keeps up with the code that it measures.
check-programs: $(if $(ONLY),,$(BENCH))

bench-slicing: $(BENCH)
	@cd $(<D) && PATH="$(if $(NVCC),$(CUDA_HOME)/bin:)$$PATH" ./$(<F) $(PART)

# Programs for the tests of long runs, kills and restarts.
$(PROGRAMS)/long_server: tests/programs/long_server.c | sim
	@mkdir -p $(@D)
	$(call CUDA_PROGRAM,13) -O0 -rdynamic $(call CUDART,13) $(DRIVER)

TEST_PROGRAMS += $(PROGRAMS)/long_server

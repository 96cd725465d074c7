# The MPI plug-in, which training loads under mpirun or srun. `make MPICC=` leaves it out.
ifeq ($(origin MPICC),undefined)
MPICC := $(shell command -v mpicc)
endif
MPI_PLUG_IN := $(BUILD)/lib/psi/libpsi-mpi.so

ifneq ($(MPICC),)
all: $(MPI_PLUG_IN)
endif

$(MPI_PLUG_IN): kernels/mpi/ranks.c kernels/ranks.h mk/mpi.mk
	$(SAY) $(MPICC) $(SOURCE_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -fPIC -shared -o $@ $<

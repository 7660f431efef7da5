/* The C interface to femto's tensor contractions and amplitudes; docs/install.md has examples. */
#ifndef FEMTO_FEMTO_H
#define FEMTO_FEMTO_H

/* NOLINTBEGIN(modernize-use-using): this is C */
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A call that fails leaves its cause in femto_error_message(). None ends the program. */
typedef enum {
  FEMTO_OK = 0,
  FEMTO_FAILURE = 1,   /* not the caller's fault: a lost device, say */
  FEMTO_BAD_INPUT = 2, /* a mistake in the arguments */
  FEMTO_OUT_OF_MEMORY = 3
} femto_status;

/* Of the calling thread's last failure, and valid until its next. */
const char* femto_error_message(void);
const char* femto_version(void);

/* ---- Devices. Threads may share one. Wherever a device is wanted, NULL means "auto" with every core. */

typedef struct femto_device femto_device;

/* `name` is "auto", "cpu", "avx2", "cuda:1" and so on; 0 threads means every core. */
femto_status femto_device_open(const char* name, int threads, femto_device** device);
const char* femto_device_name(const femto_device* device);
/* Plans and amplitudes may outlive their device. Every function that frees also takes NULL. */
void femto_device_free(femto_device* device);

/* ---- Contractions of arrays in the host's memory: output = alpha (product of the inputs) + beta output. */

typedef enum { FEMTO_FLOAT32, FEMTO_FLOAT64, FEMTO_COMPLEX64, FEMTO_COMPLEX128 } femto_type;
typedef enum { FEMTO_ROW_MAJOR, FEMTO_COLUMN_MAJOR } femto_order;

typedef struct {
  int rank;
  const int64_t* extents;
  const int64_t* strides; /* in elements; NULL for a dense array in `order` */
  femto_order order;
} femto_layout;

typedef struct {
  double re, im;
} femto_scalar;

/* `expression` is "ik,kj->ij" or "c(i,j)=a(i,k)*b(k,j)". `layouts` are the inputs' and then the output's.
   NULL for alpha means 1; for beta it means 0, or 1 in an expression with "+=". */
femto_status femto_contract(femto_device* device, const char* expression, femto_type type, int input_count,
                            const femto_layout* layouts, const void* const* inputs, void* output,
                            const femto_scalar* alpha, const femto_scalar* beta);

/* The same in two steps, for many runs on arrays of one layout. One thread uses a plan at a time. */
typedef struct femto_plan femto_plan;

femto_status femto_plan_create(femto_device* device, const char* expression, femto_type type, int input_count,
                               const femto_layout* layouts, femto_plan** plan);
femto_status femto_plan_run(femto_plan* plan, const void* const* inputs, void* output,
                            const femto_scalar* alpha, const femto_scalar* beta);
void femto_plan_free(femto_plan* plan);

/* ---- |M|^2 at tree level, with the conventions of docs/generate.md. Threads may share an amplitude. */

typedef struct femto_amplitude femto_amplitude;

/* `process` is such as "g g > t t~ g". `param_card` names an SLHA file, and `settings`, such as
   "mt=172.5, wt=0", win over it; either may be NULL or empty. */
femto_status femto_amplitude_create(femto_device* device, const char* process, const char* param_card,
                                    const char* settings, femto_amplitude** amplitude);
/* The number of particles; 0 for NULL. */
int femto_amplitude_particles(const femto_amplitude* amplitude);
/* The PDG code and the mass in GeV of each particle. Either array may be NULL. */
femto_status femto_amplitude_describe(const femto_amplitude* amplitude, int* pdg, double* mass);
/* `momenta` is [points][particles][4], as E, px, py, pz in GeV; they must be on shell and conserve momentum.
   `alpha_s` is NULL or has a value for each point. A singular point is an error. */
femto_status femto_amplitude_evaluate(const femto_amplitude* amplitude, int64_t points, const double* momenta,
                                      const double* alpha_s, double* squared);
void femto_amplitude_free(femto_amplitude* amplitude);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif

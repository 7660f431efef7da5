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
/* What is made with a device may outlive it. Every function that frees also takes NULL. */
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

/* ---- Tensors that stay on a device. Every call has finished its work when it returns. On a GPU, tensors and
   the work on them must be made with the same femto_device. */

typedef struct femto_tensor femto_tensor;

/* All zero. The layout has no strides. */
femto_status femto_tensor_create(femto_device* device, femto_type type, const femto_layout* layout,
                                 femto_tensor** tensor);
/* `type` and `layout` describe the array, and must be the tensor's. */
femto_status femto_tensor_upload(femto_tensor* tensor, femto_type type, const femto_layout* layout,
                                 const void* array);
femto_status femto_tensor_download(const femto_tensor* tensor, femto_type type, const femto_layout* layout,
                                   void* array);
void femto_tensor_free(femto_tensor* tensor);

/* ---- A contractor is an expression for any types and extents. It keeps a plan for each that it meets, up to
   4096. One thread uses it at a time. */

typedef struct femto_contractor femto_contractor;

/* `algorithm` is "direct", "ttgt", "loops", or NULL for "auto". */
femto_status femto_contractor_create(femto_device* device, const char* expression, const char* algorithm,
                                     femto_contractor** contractor);
/* On arrays in the host's memory, as femto_contract. */
femto_status femto_contractor_run(femto_contractor* contractor, femto_type type, int input_count,
                                  const femto_layout* layouts, const void* const* inputs, void* output,
                                  const femto_scalar* alpha, const femto_scalar* beta);
femto_status femto_contractor_run_tensors(femto_contractor* contractor, int input_count,
                                          const femto_tensor* const* inputs, femto_tensor* output,
                                          const femto_scalar* alpha, const femto_scalar* beta);
/* c[i] from a[i] and b[i] for each i, as one batch, which is kept for the next call with the same tensors. */
femto_status femto_contractor_run_each(femto_contractor* contractor, int64_t count,
                                       const femto_tensor* const* a, const femto_tensor* const* b,
                                       femto_tensor* const* c, const femto_scalar* alpha,
                                       const femto_scalar* beta);
void femto_contractor_free(femto_contractor* contractor);

/* ---- A batch is many contractions of two inputs, each with its own extents, within three arrays. Their
   outputs must not overlap. One thread uses it at a time. */

typedef struct femto_batch femto_batch;

femto_status femto_batch_create(femto_device* device, const char* expression, femto_batch** batch);
/* A member: the layouts of its a, b and c, and the elements at which they start. With NULL for `offsets`,
   each starts where the last member's ended. */
femto_status femto_batch_add(femto_batch* batch, const femto_layout layouts[3], const int64_t offsets[3]);
/* On arrays in the host's memory, which have `sizes` elements. */
femto_status femto_batch_run(femto_batch* batch, femto_type type, const int64_t sizes[3], const void* a,
                             const void* b, void* c, const femto_scalar* alpha, const femto_scalar* beta);
femto_status femto_batch_run_tensors(femto_batch* batch, const femto_tensor* a, const femto_tensor* b,
                                     femto_tensor* c, const femto_scalar* alpha, const femto_scalar* beta);
void femto_batch_free(femto_batch* batch);

/* ---- |M|^2 at tree level, with the conventions of docs/amplitudes.md. Threads may share an amplitude. */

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

/* A tensor contraction and a matrix element from C. */
#include <femto/femto.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check(femto_status status) {
  if (status == FEMTO_OK) return;
  fprintf(stderr, "femto: %s\n", femto_error_message());
  exit(EXIT_FAILURE);
}

static void multiply(void) {
  const double a[2][3] = {{1, 2, 3}, {4, 5, 6}};
  double c[2][2];
  const int64_t a_extents[] = {2, 3}, c_extents[] = {2, 2};
  const femto_layout layouts[] = {{.rank = 2, .extents = a_extents},
                                  {.rank = 2, .extents = a_extents},
                                  {.rank = 2, .extents = c_extents}};
  const void* inputs[] = {a, a};
  check(femto_contract(NULL, "ik,jk->ij", FEMTO_FLOAT64, 2, layouts, inputs, c, NULL, NULL));
  printf("a a^T = %g %g / %g %g\n", c[0][0], c[0][1], c[1][0], c[1][1]);
}

static void scatter(void) {
  femto_amplitude* amplitude;
  check(femto_amplitude_create(NULL, "g g > t t~", NULL, "mt=172.5, wt=0", &amplitude));
  const double e = 500, p = sqrt(e * e - 172.5 * 172.5);
  const double momenta[4][4] = {
      {e, 0, 0, e}, {e, 0, 0, -e}, {e, 0.6 * p, 0, 0.8 * p}, {e, -0.6 * p, 0, -0.8 * p}};
  double squared;
  check(femto_amplitude_evaluate(amplitude, 1, &momenta[0][0], NULL, &squared));
  printf("|M|^2 = %.10f\n", squared);
  femto_amplitude_free(amplitude);
}

int main(void) {
  multiply();
  scatter();
  return EXIT_SUCCESS;
}

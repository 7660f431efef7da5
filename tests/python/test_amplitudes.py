import numpy as np
import pytest

import femto


def test_gluon_scattering_is_the_textbooks(device):
    amplitude = femto.Amplitude("g g > g g", aS=0.1, device=device)
    p = amplitude.random_momenta(20_000, energy=100).reshape(4, -1, 4, 4)
    s, t, u = (
        2 * sign * (p[..., 0, :] * p[..., k, :]) @ [1, -1, -1, -1] for k, sign in [(1, 1), (2, -1), (3, -1)]
    )
    exact = (4 * np.pi) ** 2 * 2.25 * (3 - t * u / s**2 - s * u / t**2 - s * t / u**2)
    np.testing.assert_allclose(s, 100**2)
    assert len(np.unique(t)) == 20_000
    np.testing.assert_allclose(amplitude(p), 0.1**2 * exact, rtol=1e-9)
    alpha_s = np.linspace(0.1, 0.2, 20_000).reshape(4, -1)
    np.testing.assert_allclose(amplitude(p, alpha_s), alpha_s**2 * exact, rtol=1e-9)
    assert amplitude(p[1, 2].tolist(), alpha_s=0.3) == pytest.approx(0.09 * exact[1, 2], rel=1e-9)


def test_agrees_with_the_command(command, root):
    card = root / "tests/data/generate/param_card.dat"
    amplitude = femto.Amplitude("g g > t t~ g", param_card=card, mt=170, wt=0)
    points = amplitude.random_momenta(6, seed=4)
    np.savetxt("points.txt", points.reshape(6, -1))
    flags = ("--param-card", card, "--set", "mt=170", "--set", "wt=0", "--momenta", "points.txt")
    values = command.json("amplitude", "g g > t t~ g", *flags)["values"]
    assert amplitude(np.loadtxt("points.txt")).tolist() == values
    assert amplitude(np.asfortranarray(points)[::-1]).tolist() == values[::-1]
    assert amplitude(points[:0]).shape == (0,)
    assert (amplitude.diagrams, amplitude.particles[3]) == (16, ("t~", -6, 170, 0))


def test_bad_points():
    amplitude = femto.Amplitude("u u~ > g g")
    good = amplitude.random_momenta(3)
    for value, message in [(np.nan, "nan, which is not a finite"), (1.0, r"particle 3 \(g\)")]:
        points = good.copy()
        points[2, 2, 0] = value
        with pytest.raises(femto.RowError, match=f"row 2: .*{message}") as caught:
            amplitude(points)
        assert caught.value.row == 2
    assert np.isfinite(amplitude(points, check=False)).all()
    for message, arguments in [
        (r"shape \(..., 4, 4\)", [good[:, :3]]),
        ("real numbers", [good * 1j]),
        ("alpha_s has the shape", [good, [0.1, 0.1]]),
        ("must be positive", [good, -1]),
        ("singular", [[[5, 0, 0, 5], [5, 0, 0, -5]] * 2]),
    ]:
        with pytest.raises(femto.InputError, match=message):
            amplitude(*arguments)
    with pytest.raises(femto.InputError, match="unknown parameter 'ptj'"):
        femto.Amplitude("u u~ > g g", ptj=3)


def test_pdf_obeys_the_sum_rules():
    pdf, x = femto.Pdf(), np.geomspace(1e-8, 1, 4000)
    q = np.array([[10], [1000]])

    def integral(values):
        return ((values[:, 1:] + values[:, :-1]) / 2) @ np.diff(np.log(x))

    np.testing.assert_allclose(integral(pdf.xf(2, x, q) - pdf.xf(-2, x, q)), 2, rtol=0.01)
    np.testing.assert_allclose(
        integral(x * sum(pdf.xf(pdg, x, q) for pdg in (*range(-6, 7), 22))), 1, rtol=0.01
    )
    assert pdf.alpha_s(91.1876) == pytest.approx(0.130, abs=1e-4)
    with pytest.raises(femto.InputError, match="x must be above 0"):
        pdf.xf(21, [0.5, 1.5], 10)


@pytest.mark.parametrize("energy", [np.inf, np.nan, 1e200])
def test_random_momenta_are_finite_or_refused(energy):
    with pytest.raises(femto.InputError, match="the energy"):
        femto.Amplitude("g g > t t~").random_momenta(2, energy=energy)


def test_a_pdf_set_may_be_named_by_any_integer():
    assert femto.Pdf(np.int64(247000)).alpha_s(91) == femto.Pdf().alpha_s(91)

import shutil
from types import SimpleNamespace

import pytest
from system import throwaway_system

import support

COMPILER_PACKAGES = ["libvirtine0", "libvirtine-dev", "virtine-cc"]


@pytest.fixture(scope="session")
def products(tmp_path_factory):
    """What a new user gets from a clone of HEAD. The clone is gone by the time a test sees it."""
    folder = tmp_path_factory.mktemp("products")
    clone, staged = folder / "clone", folder / "staged"
    support.run("git", "clone", support.SOURCE.as_uri(), clone)

    def in_clone(*command):
        env = {"VIRTINE_DEPS": support.DEPS}
        return support.run(*command, cwd=clone, env=env, timeout=1500, text=True).stdout

    demo = in_clone("./dev", "demo")
    in_clone("./dev", "package")
    install = ("meson", "install", "-C", "build", "--no-rebuild", "--destdir")
    in_clone(*install, staged)

    edited = folder / "reinstalled/etc/ssl/openssl-virtine.cnf"
    edited.parent.mkdir(parents=True)
    edited.write_text("# edited\n")
    in_clone(*install, folder / "reinstalled")

    litter = in_clone("git", "status", "--porcelain")
    packages = shutil.move(clone / "build/packages", folder)
    shutil.rmtree(clone)
    return SimpleNamespace(
        demo=demo,
        staged=staged,
        edited_config=edited,
        litter=litter,
        package=lambda name: next((folder / packages).glob(f"{name}_*.deb")),
    )


@pytest.fixture(params=["package", "meson install"])
def install(request, products):
    """Installs the provider, or with `compiler` virtine-cc, into a System."""

    def into(system, compiler=False):
        if request.param == "package":
            names = COMPILER_PACKAGES if compiler else ["openssl-virtine"]
            system.run("dpkg", "--install", *map(products.package, names))
        else:
            system.run("cp", "--recursive", "--no-dereference", *products.staged.iterdir(), "/")

    return into


@pytest.fixture
def system(tmp_path):
    with throwaway_system(tmp_path) as throwaway:
        yield throwaway


@pytest.fixture
def installed(system, install):
    install(system)
    return system

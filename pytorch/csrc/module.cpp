/* SPDX-License-Identifier: BSD-2-Clause */
/* What ofi_coll/__init__.py calls. */
#include <pybind11/chrono.h>
#include <torch/csrc/utils/pybind.h>

#include "backend.hpp"
#include "threads.hpp"

PYBIND11_MODULE(_backend, module)
{
	using ofi_coll::Backend;
	using unlocked = py::call_guard<py::gil_scoped_release>;

	py::class_<Backend, c10d::Backend, c10::intrusive_ptr<Backend>>(module, "Backend")
		.def_static("start", &Backend::start, unlocked())
		.def("subgroup", &Backend::subgroup, unlocked());
	module.def("allocate", [](const std::vector<int64_t> &sizes, at::ScalarType type) {
		return ofi_coll::allocate(sizes, type);
	});
	module.def("watch_interrupts", &ofi_coll::watch_interrupts);
	module.def(
		"stop",
		[] {
			ofi_coll::Communicator::close_all();
			ofi_coll::stop_threads();
		},
		unlocked());
}

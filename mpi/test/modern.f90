! SPDX-License-Identifier: BSD-2-Clause
! Makes two collective calls through Fortran 2008's bindings, one of them on a new communicator.
program modern
   use mpi_f08
   implicit none
   type(MPI_Comm) :: copy
   type(MPI_Request) :: request
   integer :: ranks
   integer, asynchronous :: total

   call MPI_Init()
   call MPI_Comm_size(MPI_COMM_WORLD, ranks)
   call MPI_Comm_dup(MPI_COMM_WORLD, copy)
   total = 1
   call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy)
   call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
   call MPI_Wait(request, MPI_STATUS_IGNORE)
   if (total /= ranks*ranks) error stop 'sum'
   call MPI_Comm_free(copy)
   call MPI_Finalize()
end program

set _rpm_spack_file = `mktemp`
@PROGRAM@ env changes-shell -- $argv:q >! $_rpm_spack_file:q
if (-z $_rpm_spack_file:q) then
    rm -f $_rpm_spack_file:q
    @PROGRAM@ $argv:q
    set _rpm_spack_status = $status
else
    @PROGRAM@ $argv:q --csh >! $_rpm_spack_file:q
    set _rpm_spack_status = $status
    source $_rpm_spack_file:q
    rm -f $_rpm_spack_file:q
endif
# An `endif` sets the status to 0, so this comes last.
( exit $_rpm_spack_status )

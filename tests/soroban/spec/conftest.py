"""A contract spec written in XDR from short type expressions, such as `("vec", "u32")`."""

import pytest
from stellar_sdk import xdr

from starwheel.soroban.spec import ContractSpec

Kind = xdr.SCSpecEntryKind
CaseKind = xdr.SCSpecUDTUnionCaseV0Kind


class Entries:
    def type(self, shape):
        """Lower case is a built-in type, a capital begins the name of one of the contract's own."""
        if isinstance(shape, str) and shape[0].isupper():
            shape = ("udt", shape)
        name, *parts = [shape] if isinstance(shape, str) else shape
        bodies = {
            "option": lambda: xdr.SCSpecTypeOption(*map(self.type, parts)),
            "result": lambda: xdr.SCSpecTypeResult(*map(self.type, parts)),
            "vec": lambda: xdr.SCSpecTypeVec(*map(self.type, parts)),
            "map": lambda: xdr.SCSpecTypeMap(*map(self.type, parts)),
            "tuple": lambda: xdr.SCSpecTypeTuple(list(map(self.type, parts))),
            "bytes_n": lambda: xdr.SCSpecTypeBytesN(xdr.Uint32(*parts)),
            "udt": lambda: xdr.SCSpecTypeUDT(parts[0].encode()),
        }
        body = {name: bodies[name]()} if name in bodies else {}
        return xdr.SCSpecTypeDef(xdr.SCSpecType[f"SC_SPEC_TYPE_{name.upper()}"], **body)

    def function(self, name, inputs, output=None, doc=b""):
        inputs = [xdr.SCSpecFunctionInputV0(doc, k.encode(), self.type(v)) for k, v in inputs.items()]
        outputs = [self.type(output)] if output else []
        body = xdr.SCSpecFunctionV0(doc, xdr.SCSymbol(name.encode()), inputs, outputs)
        return xdr.SCSpecEntry(Kind.SC_SPEC_ENTRY_FUNCTION_V0, function_v0=body)

    def struct(self, name, fields):
        fields = [xdr.SCSpecUDTStructFieldV0(b"", k.encode(), self.type(v)) for k, v in fields.items()]
        body = xdr.SCSpecUDTStructV0(b"", b"", name.encode(), fields)
        return xdr.SCSpecEntry(Kind.SC_SPEC_ENTRY_UDT_STRUCT_V0, udt_struct_v0=body)

    def union(self, name, **cases):
        body = xdr.SCSpecUDTUnionV0(b"", b"", name.encode(), [self._case(*case) for case in cases.items()])
        return xdr.SCSpecEntry(Kind.SC_SPEC_ENTRY_UDT_UNION_V0, udt_union_v0=body)

    def _case(self, name, shapes):
        if not shapes:
            body = xdr.SCSpecUDTUnionCaseVoidV0(b"", name.encode())
            return xdr.SCSpecUDTUnionCaseV0(CaseKind.SC_SPEC_UDT_UNION_CASE_VOID_V0, void_case=body)
        body = xdr.SCSpecUDTUnionCaseTupleV0(b"", name.encode(), list(map(self.type, shapes)))
        return xdr.SCSpecUDTUnionCaseV0(CaseKind.SC_SPEC_UDT_UNION_CASE_TUPLE_V0, tuple_case=body)

    def enum(self, name, **cases):
        cases = [xdr.SCSpecUDTEnumCaseV0(b"", k.encode(), xdr.Uint32(v)) for k, v in cases.items()]
        body = xdr.SCSpecUDTEnumV0(b"", b"", name.encode(), cases)
        return xdr.SCSpecEntry(Kind.SC_SPEC_ENTRY_UDT_ENUM_V0, udt_enum_v0=body)

    def errors(self, name, **cases):
        cases = [xdr.SCSpecUDTErrorEnumCaseV0(d, k.encode(), xdr.Uint32(n)) for k, (n, d) in cases.items()]
        body = xdr.SCSpecUDTErrorEnumV0(b"", b"", name.encode(), cases)
        return xdr.SCSpecEntry(Kind.SC_SPEC_ENTRY_UDT_ERROR_ENUM_V0, udt_error_enum_v0=body)


@pytest.fixture(scope="session")
def entries():
    return Entries()


@pytest.fixture(scope="session")
def echo(entries):
    """Makes the spec of `echo(x: T) -> T`, in a contract with a type of each kind."""
    types = [
        entries.struct("Rate", {"price": "i128", "band": "Band"}),
        entries.struct("Span", {"0": "u32", "1": "bool"}),
        entries.struct("Chain", {"next": ("option", "Chain")}),
        entries.struct("Endless", {"again": "Endless"}),
        entries.struct("Report", {"error": "u32"}),
        entries.enum("Band", Day=1, Night=5),
        entries.union("Side", Buy=[], Sell=[]),
        entries.union("Plan", Flat=["Rate"], Split=["symbol", "u32"], Off=[]),
        entries.union("Tree", Fork=["Tree", "Tree"], Many=[("vec", "Tree")], Leaf=[]),
        entries.errors("Fault", TooEarly=(3, b"")),
    ]
    return lambda shape: ContractSpec([*types, entries.function("echo", {"x": shape}, shape)])

"""Writing graphs in protobuf's text format, byte for byte as ParaGraph does: a field at zero is left out."""

from parasim.graph.ir import COSTS, Graph, Instruction, Subroutine
from parasim.graph.text_values import format_double, format_string


def format_graph(graph: Graph) -> str:
    lines = [f"name: {format_string(graph.name)}"] if graph.name else []
    if graph.processor_id:
        lines.append(f"processor_id: {graph.processor_id}")
    _add_subroutine(lines, "entry_subroutine", graph.entry, "")
    return "\n".join([*lines, ""])


def _add_subroutine(lines: list[str], field: str, subroutine: Subroutine, outer: str) -> None:
    indent = outer + "  "
    lines.append(f"{outer}{field} {{")
    if subroutine.name:
        lines.append(f"{indent}name: {format_string(subroutine.name)}")
    lines.append(f"{indent}subroutine_root_id: {subroutine.root_id}")
    if subroutine.probability:
        lines.append(f"{indent}execution_probability: {format_double(subroutine.probability)}")
    lines.append(f"{indent}execution_count: {subroutine.count}")
    for instruction in subroutine.instructions:
        _add_instruction(lines, instruction, indent)
    lines.append(outer + "}")


def _add_instruction(lines: list[str], instruction: Instruction, outer: str) -> None:
    indent = outer + "  "
    lines.append(outer + "instructions {")
    if instruction.name:
        lines.append(f"{indent}name: {format_string(instruction.name)}")
    lines.append(f'{indent}opcode: "{instruction.opcode}"')
    lines.append(f"{indent}instruction_id: {instruction.id}")
    for cost in COSTS:
        if amount := getattr(instruction, cost):
            lines.append(f"{indent}{cost}: {format_double(amount)}")
    if instruction.bonded_id:
        lines.append(f"{indent}bonded_instruction_id: {instruction.bonded_id}")
    if instruction.tag:
        lines.append(f"{indent}communication_tag: {instruction.tag}")
    for group in instruction.groups:
        lines.append(indent + "communication_groups {")
        lines.extend([f"{indent}  group_ids: {rank}" for rank in group])
        lines.append(indent + "}")
    lines.extend([f"{indent}operand_ids: {operand}" for operand in instruction.operand_ids])
    for inner in instruction.subroutines:
        _add_subroutine(lines, "inner_subroutines", inner, indent)
    lines.append(outer + "}")

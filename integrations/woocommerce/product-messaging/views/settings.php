<?php
/**
 * @var ?Connection $connection
 * @var ?array      $queue      From Queue::summary().
 * @var array       $contact    From Status::contact().
 * @var ?array      $error      From Status::last_error().
 * @var string      $colour
 * @var string      $state
 */

namespace ProductMessaging;

defined( 'ABSPATH' ) || exit;

/* translators: %s: a duration, such as "5 minutes" */
$ago = fn( int $time ) => sprintf( __( '%s ago', 'product-messaging' ), human_time_diff( $time ) );
?>
<h2>Product Messaging</h2>
<input type="hidden" name="section" value="product-messaging">
<div id="product-messaging-state" class="notice inline notice-<?php echo esc_attr( $colour ); ?>"><p><strong><?php echo esc_html( $state ); ?></strong></p></div>

<table class="form-table">
	<?php if ( $connection ) : ?>
		<tr>
			<th scope="row"><?php esc_html_e( 'Source', 'product-messaging' ); ?></th>
			<td>
				<a href="<?php echo esc_url( $contact['source']['url'] ?? $connection->url ); ?>"><?php echo esc_html( $contact['source']['name'] ?? $connection->source ); ?></a>
				(<?php echo esc_html( $connection->url ); ?>)
			</td>
		</tr>
		<tr>
			<th scope="row"><?php esc_html_e( 'Last contact', 'product-messaging' ); ?></th>
			<td><?php echo esc_html( isset( $contact['at'] ) ? $ago( $contact['at'] ) : __( 'Never', 'product-messaging' ) ); ?></td>
		</tr>
		<tr>
			<th scope="row"><?php esc_html_e( 'Waiting to be sent', 'product-messaging' ); ?></th>
			<td>
				<?php
				if ( ! empty( $queue['backlog'] ) ) {
					/* translators: 1: a number of orders, 2: a time, such as "5 minutes ago" */
					echo esc_html( sprintf( __( '%1$s (oldest: %2$s)', 'product-messaging' ), number_format_i18n( $queue['backlog'] ), $ago( time() - $queue['oldest_age'] ) ) );
				} else {
					esc_html_e( 'Nothing', 'product-messaging' );
				}
				?>
			</td>
		</tr>
		<tr>
			<th scope="row"><?php esc_html_e( 'Last error', 'product-messaging' ); ?></th>
			<td><?php echo esc_html( $error ? "{$error['message']} ({$ago( $error['at'] )})" : __( 'None', 'product-messaging' ) ); ?></td>
		</tr>
		<tr>
			<td></td>
			<td>
				<a class="button" href="<?php echo esc_url( Settings::action_url( 'send_now' ) ); ?>"><?php esc_html_e( 'Send now', 'product-messaging' ); ?></a>
				<a class="button" href="<?php echo esc_url( Settings::action_url( 'disconnect' ) ); ?>" data-question="<?php esc_attr_e( 'Disconnect? New orders will not be reported, so their buyers get no message.', 'product-messaging' ); ?>" onclick="return confirm( this.dataset.question )"><?php esc_html_e( 'Disconnect', 'product-messaging' ); ?></a>
			</td>
		</tr>
	<?php endif; ?>
	<tr>
		<th scope="row"><label for="product_messaging_code"><?php esc_html_e( 'Connection code', 'product-messaging' ); ?></label></th>
		<td>
			<input type="text" class="regular-text code" id="product_messaging_code" name="product_messaging_code" autocomplete="off" spellcheck="false" placeholder="pm1.…">
			<?php if ( $connection ) : ?>
				<p class="description"><?php esc_html_e( 'The saved code is not shown. Leave this empty to keep it.', 'product-messaging' ); ?></p>
			<?php endif; ?>
		</td>
	</tr>
</table>

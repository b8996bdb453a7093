<?php
/**
 * @var array $order The server's answer: the order's page there, and its emails.
 */

defined( 'ABSPATH' ) || exit;
?>
<?php foreach ( $order['emails'] as $email ) : ?>
	<p>
		<a href="<?php echo esc_url( $email['url'] ); ?>"><?php echo esc_html( $email['rule'] ); ?></a><br>
		<strong><?php echo esc_html( $email['status_label'] ); ?></strong>
		<?php echo empty( $email['at'] ) ? '' : esc_html( wp_date( wc_date_format() . ' ' . wc_time_format(), strtotime( $email['at'] ) ) ); ?>
		<?php if ( ! empty( $email['reason'] ) ) : ?>
			<br><span class="description"><?php echo esc_html( $email['reason'] ); ?></span>
		<?php endif; ?>
	</p>
<?php endforeach; ?>

<?php if ( empty( $order['url'] ) ) : ?>
	<p><?php esc_html_e( 'This order has not reached Product Messaging.', 'product-messaging' ); ?></p>
<?php else : ?>
	<?php if ( ! $order['emails'] ) : ?>
		<p><?php esc_html_e( 'There is no email for this order.', 'product-messaging' ); ?></p>
	<?php endif; ?>
	<p><a class="button" href="<?php echo esc_url( $order['url'] ); ?>"><?php esc_html_e( 'Open in Product Messaging', 'product-messaging' ); ?></a></p>
<?php endif; ?>
